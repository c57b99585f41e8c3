import { groupBy } from '../../model/lists.ts'
import { stableId } from '../../model/stable-id.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { AlertingConfig } from '../config.ts'
import { byIncident } from '../incident-grouping.ts'
import { incidentTitle } from '../incident-title.ts'
import { type AlertRecord, incidentIdOf, isFiring, worstSeverity } from '../record.ts'
import { goesTo } from '../rules.ts'
import { SEVERITIES } from '../schema.ts'
import { covers, type SilenceRecord } from '../silences.ts'
import { alertView } from '../view.ts'
import type { Channel } from './channel-config.ts'
import { inOrder, type Notification } from './notification.ts'

const ALERTS_IN_FULL = 10

/** One incident as one channel sees it. */
interface Audience {
  /** The alerts that go to the channel, or that it has been told of. */
  alerts: AlertRecord[]
  /** Those that fire, are not silenced and have not been told of. */
  untold: AlertRecord[]
  /** What it has been sent, in order. */
  sent: Notification[]
  now: number
}

interface Due {
  kind: Notification['kind']
  thread: string
  alerts: AlertRecord[]
}

/**
 * The notifications that are due, given those already made. It compares states and does not follow events, so after a
 * crash at any point it makes exactly what is missing.
 */
export function planNotifications(
  alerts: Iterable<AlertRecord>,
  made: readonly Notification[],
  silences: readonly SilenceRecord[],
  { channels, rules }: Pick<AlertingConfig, 'channels' | 'rules'>,
  now: number,
): Notification[] {
  const namedBy = new Map(rules.map((rule) => [rule.name, rule.channels]))
  const madeFor = groupBy(made, ({ incidentId }) => incidentId)
  const planned: Notification[] = []
  for (const members of byIncident(alerts).values()) {
    const history = (members[0]?.incidentIds ?? []).flatMap((id) => madeFor.get(id) ?? []).sort(inOrder)
    const audible = members.filter((alert) => isFiring(alert) && !silences.some((silence) => covers(silence, alert)))
    for (const channel of channels) {
      const sent = history.filter((notification) => notification.channel === channel.name)
      const told = new Set(sent.flatMap(({ alertIds }) => alertIds))
      const routed = (alert: AlertRecord): boolean => goesTo(channel, namedBy.get(alert.rule), alert.severity)
      const audience = {
        alerts: members.filter((alert) => told.has(alert.id) || routed(alert)),
        untold: audible.filter((alert) => !told.has(alert.id) && routed(alert)),
        sent,
        now,
      }
      for (const due of PLANS[channel.type](audience)) planned.push(toNotification(channel, due, audience))
    }
  }
  // An alert's end goes before the start of the next one on its series.
  planned.sort((a, b) => Number(a.kind === 'firing') - Number(b.kind === 'firing'))
  return planned.map((notification, order) => ({ ...notification, order }))
}

const PLANS: Record<Channel['type'], (audience: Audience) => Due[]> = {
  webhook: eachAlert,
  alertmanager: eachAlert,
  pagerduty: eachSeverity,
  slack: wholeIncident,
}

/** The `firing` notifications that no `resolved` has followed. */
function unresolved(sent: readonly Notification[]): Notification[] {
  const resolved = new Set(sent.filter(({ kind }) => kind === 'resolved').map(({ thread }) => thread))
  return sent.filter(({ kind, thread }) => kind === 'firing' && !resolved.has(thread))
}

function eachAlert({ alerts, untold, sent }: Audience): Due[] {
  const live = new Set(unresolved(sent).map(({ thread }) => thread))
  const ended = alerts.filter((alert) => !isFiring(alert) && live.has(alert.id))
  return [...ended, ...untold].map((alert) => ({
    kind: isFiring(alert) ? 'firing' : 'resolved',
    thread: alert.id,
    alerts: [alert],
  }))
}

/** One page for an incident. Its warnings have a key of their own, so that they cannot swallow a later critical one. */
function eachSeverity({ alerts, untold, sent }: Audience): Due[] {
  const live = unresolved(sent)
  const paged = [...sent, ...untold].some(({ severity }) => severity === 'critical')
  return SEVERITIES.flatMap((severity): Due[] => {
    const ofSeverity = (item: { severity: string }): boolean => item.severity === severity
    const [threads, own, fresh] = [live.filter(ofSeverity), alerts.filter(ofSeverity), untold.filter(ofSeverity)]
    if (!own.some(isFiring)) return threads.map(({ thread }) => ({ kind: 'resolved', thread, alerts: own }))
    if (!fresh[0] || threads.length > 0 || (severity === 'warning' && paged)) return []
    return [{ kind: 'firing', thread: `retrylens-${fresh[0].id}`, alerts: fresh }]
  })
}

/** The start at once, further alerts ever more rarely unless it turns critical, and the end. */
function wholeIncident({ alerts, untold, sent, now }: Audience): Due[] {
  const [first, last] = [sent[0], sent.at(-1)]
  if (last?.kind === 'firing' && !alerts.some(isFiring)) return [{ kind: 'resolved', thread: last.thread, alerts }]
  if (!untold[0]) return []
  if (first && last?.kind === 'firing') {
    const escalated = worstSeverity(untold) === 'critical' && worstSeverity(sent) === 'warning'
    const pauseMs = Math.min(Math.max(4 * (last.createdAt - first.createdAt), MINUTE_MS), 15 * MINUTE_MS)
    if (!escalated && now - last.createdAt < pauseMs) return []
  }
  return [{ kind: 'firing', thread: untold[0].id, alerts: untold }]
}

function toNotification(channel: Channel, { kind, thread, alerts }: Due, audience: Audience): Notification {
  return {
    id: `msg_${stableId(channel.name, kind, thread)}`,
    channel: channel.name,
    kind,
    thread,
    incidentId: audience.alerts[0] ? incidentIdOf(audience.alerts[0]) : '',
    title: incidentTitle(channel.type === 'slack' ? audience.alerts : alerts),
    severity: worstSeverity(alerts),
    alertIds: alerts.map(({ id }) => id),
    alerts: alerts.slice(0, ALERTS_IN_FULL).map((alert) => alertView(alert)),
    update: audience.sent.length > 0,
    createdAt: audience.now,
    order: 0,
    state: 'pending',
    triedAt: null,
    error: null,
  }
}
