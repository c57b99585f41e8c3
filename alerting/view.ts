import { stringifyDuration, timeOrNull, toRfc3339 } from '../model/time.ts'
import type { Channel } from './notifications/channel-config.ts'
import type { AlertRecord } from './record.ts'
import { goesTo, type Rule } from './rules.ts'
import type { Alert, RuleView } from './schema.ts'
import { baseline } from './signals.ts'
import { covers, type SilenceRecord } from './silences.ts'
import { alertSummary, ruleDescription } from './words.ts'

export function alertView(alert: AlertRecord, silences: readonly SilenceRecord[] = []): Alert {
  const open = alert.endsAt === null
  return {
    id: alert.id,
    rule: alert.rule,
    signal: alert.signal,
    severity: alert.severity,
    state: alert.state === 'dropped' ? 'resolved' : alert.state,
    environment: alert.environment,
    service: alert.service,
    dependency: alert.dependency,
    operation: alert.operation,
    value: alert.value,
    worstValue: alert.worstValue,
    threshold: alert.threshold,
    normal: baseline(alert.signal, alert.normal),
    summary: alertSummary(alert),
    leadingError: alert.leadingError,
    startsAt: toRfc3339(alert.startsAt),
    firedAt: timeOrNull(alert.firedAt),
    endsAt: timeOrNull(alert.endsAt),
    resolution: alert.resolution,
    noData: open ? alert.noData : alert.resolution === 'no_data',
    silencedBy: open ? silences.filter((silence) => covers(silence, alert)).map(({ id }) => id) : [],
    incidentId: alert.incidentIds[0] ?? null,
  }
}

export function ruleView(rule: Rule, channels: readonly Channel[]): RuleView {
  return {
    name: rule.name,
    signal: rule.signal,
    threshold: rule.threshold,
    window: stringifyDuration(rule.windowMs),
    for: stringifyDuration(rule.forMs),
    hold: stringifyDuration(rule.holdMs),
    noDataAfter: stringifyDuration(rule.noDataMs),
    minAttempts: rule.minAttempts,
    ignoreNoise: rule.ignoreNoise,
    severity: rule.severity,
    ...rule.filter,
    perOperation: rule.perOperation,
    channels: channels.filter((channel) => goesTo(channel, rule.channels, rule.severity)).map(({ name }) => name),
    builtIn: rule.reason !== undefined,
    description: ruleDescription(rule),
  }
}
