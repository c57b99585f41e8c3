import { type Team, teamOf } from '../model/teams.ts'
import { stringifyDuration, timeOrNull, toRfc3339 } from '../model/time.ts'
import type { AlertRecord } from './record.ts'
import { channelsOfRule, type Recipients } from './routing.ts'
import type { Rule } from './rules.ts'
import type { Alert, RuleView } from './schema.ts'
import { covers, type SilenceRecord } from './silences.ts'
import { alertNote, alertSummary, baselineOf, ruleDescription } from './words.ts'

export function alertView(
  alert: AlertRecord,
  silences: readonly SilenceRecord[] = [],
  teams: readonly Team[] = [],
): Alert {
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
    team: teamOf(teams, alert.service)?.name ?? null,
    value: alert.value,
    worstValue: alert.worstValue,
    threshold: alert.threshold,
    normal: baselineOf(alert),
    summary: alertSummary(alert),
    leadingError: alert.leadingError,
    startsAt: toRfc3339(alert.startsAt),
    firedAt: timeOrNull(alert.firedAt),
    endsAt: timeOrNull(alert.endsAt),
    resolution: alert.resolution,
    noData: open ? alert.noData : alert.resolution === 'no_data',
    silencedBy: open ? silences.filter((silence) => covers(silence, alert)).map(({ id }) => id) : [],
    incidentId: alert.incidentIds[0] ?? null,
    origin: alert.origin ?? null,
    past: alert.past ?? false,
    note: alertNote(alert),
  }
}

export function ruleView(rule: Rule, recipients: Recipients = { channels: [], teams: [] }): RuleView {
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
    channels: channelsOfRule(rule, recipients),
    namesChannels: rule.channels !== undefined,
    builtIn: rule.builtIn,
    description: ruleDescription(rule),
  }
}
