import { formatElapsed } from '../model/numbers.ts'
import { stringifyDuration } from '../model/time.ts'
import { edgeName, inEnvironment } from '../model/words.ts'
import type { AlertRecord } from './record.ts'
import type { Rule } from './rules.ts'
import { signalOf } from './signals/index.ts'

/** What a jump is measured from; null for other signals, and without a normal. */
export function baselineOf({ signal, normal }: AlertRecord): number | null {
  return (normal && signalOf(signal).baseline?.(normal)) ?? null
}

export function alertSummary(alert: AlertRecord, value = alert.worstValue): string {
  const what = signalOf(alert.signal).summary(value, alert.threshold, baselineOf(alert) ?? 0)
  const operation = alert.operation === null ? '' : ` (${alert.operation})`
  return `${edgeName(alert)}${operation}${inEnvironment(alert.environment)}: ${what}`
}

export function alertNote({ wrongClock, neverRetried, severity, service }: AlertRecord): string | null {
  const notes = []
  if (wrongClock) {
    const { sender, offsetMs } = wrongClock
    const error = `${formatElapsed(Math.abs(offsetMs))} ${offsetMs < 0 ? 'behind' : 'ahead'}`
    notes.push(`The clock of ${sender || service} is ${error}, and its spans are stored under that time.`)
  }
  if (neverRetried && severity === 'warning') {
    notes.push(`This is a warning at most, because ${service} has never retried this dependency.`)
  }
  return notes.join(' ') || null
}

export function ruleDescription(rule: Rule): string {
  const signal = signalOf(rule.signal)
  const lasting = rule.forMs > 0 ? `, for ${stringifyDuration(rule.forMs)}` : ''
  const condition = `${signal.condition(rule, `in ${stringifyDuration(rule.windowMs)}`)}${lasting}.`
  return rule.builtIn ? `${condition} ${signal.reason}` : condition
}
