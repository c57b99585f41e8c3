import { countOf, formatPercent } from '../model/numbers.ts'
import { stringifyDuration } from '../model/time.ts'
import { edgeName, inEnvironment } from '../model/words.ts'
import type { AlertRecord } from './record.ts'
import type { Rule } from './rules.ts'
import type { Signal } from './schema.ts'
import { baseline, STRETCH_MS } from './signals.ts'

export function alertSummary(alert: AlertRecord): string {
  const { value, threshold } = alert
  const usual = baseline(alert.signal, alert.normal) ?? 0
  const what: Record<Signal, string> = {
    retry_rate: `${formatPercent(value)} of attempts are retries (threshold ${formatPercent(threshold)})`,
    retry_rate_jump: `the retry rate jumped from ${formatPercent(usual)} to ${formatPercent(usual + value)}`,
    error_rate: `${formatPercent(value)} of attempts fail (threshold ${formatPercent(threshold)})`,
    permanent_error_jump: `permanent errors jumped from ${formatPercent(usual)} to ${formatPercent(usual + value)} of attempts`,
    quota_low: `the retry quota is down to ${formatPercent(value)}`,
    quota_exhausted: `the retry quota is exhausted, and ${countOf(value, 'call')} went without a retry`,
  }
  const operation = alert.operation === null ? '' : ` (${alert.operation})`
  return `${edgeName(alert)}${operation}${inEnvironment(alert.environment)}: ${what[alert.signal]}`
}

export function ruleDescription(rule: Rule): string {
  const share = formatPercent(rule.threshold)
  const points = `more than ${share.slice(0, -1)} points above its normal`
  const conditions: Record<Signal, string> = {
    retry_rate: `More than ${share} of attempts are retries`,
    retry_rate_jump: `The retry rate is ${points}`,
    error_rate: `More than ${share} of attempts fail, permanent errors and aborts aside,`,
    permanent_error_jump: `The share of permanent errors is ${points}`,
    quota_low: `Less than ${share} of the retry quota is left`,
    quota_exhausted: `The retry quota stops at least ${countOf(Math.max(rule.threshold, 1), 'call')}`,
  }
  const stretch =
    rule.ignoreNoise && !rule.signal.startsWith('quota')
      ? ` (up to ${stringifyDuration(STRETCH_MS)} on a quiet series)`
      : ''
  const lasting = rule.forMs > 0 ? `, for ${stringifyDuration(rule.forMs)}` : ''
  return `${conditions[rule.signal]} in ${stringifyDuration(rule.windowMs)}${stretch}${lasting}. ${rule.reason ?? ''}`.trim()
}
