import { groupBy } from '../../model/lists.ts'
import { countOf } from '../../model/numbers.ts'
import type { Team } from '../../model/teams.ts'
import { DAY_MS, MINUTE_MS, toRfc3339 } from '../../model/time.ts'
import { isOver } from '../active-alerts.ts'
import type { AlertingConfig } from '../config.ts'
import { byIncident } from '../incident-grouping.ts'
import { incidentTitle } from '../incident-title.ts'
import { type AlertRecord, derivedId, incidentIdOf, worstSeverity } from '../record.ts'
import { ownerOfOrigin } from '../routing.ts'
import type { SilenceRecord } from '../silences.ts'
import { alertView } from '../view.ts'
import { audienceOf, goesTo, type Routed, router } from './audience.ts'
import type { Due } from './channels/channel-type.ts'
import { type Channel, typeOf } from './channels/index.ts'
import { inOrder, type Notification, type PastIncident, UNSENT } from './notification.ts'

const SHOWN_IN_FULL = 10
/** An incident that ended longer ago than this is listed, but is no news. */
const PAST_NEWS_MS = DAY_MS
/** A channel gets at most so many messages about the past in this time. The rest wait, and share the next one. */
const PAST_LIMIT = { messages: 3, perMs: 10 * MINUTE_MS }

/**
 * The notifications that are due, given those already made. It compares states and does not follow events, so after a
 * crash at any point it makes exactly what is missing.
 */
export function planNotifications(
  alerts: Iterable<AlertRecord>,
  made: readonly Notification[],
  silences: readonly SilenceRecord[],
  config: AlertingConfig,
  now: number,
): Notification[] {
  if (config.channels.length === 0) return []
  const incidents = [...byIncident(alerts).values()].map(router(config, silences))
  const madeFor = groupBy(made, ({ channel }) => channel)
  const planned = config.channels.flatMap((channel) =>
    planChannel(channel, incidents, madeFor.get(channel.name) ?? [], config.teams, now),
  )
  // An alert's end goes before the start of the next one on its series.
  planned.sort((a, b) => Number(a.kind === 'firing') - Number(b.kind === 'firing'))
  return planned.map((notification, order) => ({ ...notification, order }))
}

function planChannel(
  channel: Channel,
  incidents: readonly Routed[][],
  made: readonly Notification[],
  teams: readonly Team[],
  now: number,
): Notification[] {
  const type = typeOf(channel)
  const madeFor = groupBy(made, ({ incidentId }) => incidentId)
  const planned: Notification[] = []
  const unheard: AlertRecord[][] = []
  for (const incident of incidents) {
    const history = (incident[0]?.alert.incidentIds ?? []).flatMap((id) => madeFor.get(id) ?? []).sort(inOrder)
    const own = incident.filter((one) => goesTo(one, channel) && !one.silenced).map(({ alert }) => alert)
    if (history.length === 0 && own.length === 0) continue
    if (history.length === 0 && own.every(({ past }) => past)) {
      unheard.push(own)
      continue
    }
    const audience = audienceOf(incident, channel, history, now)
    if (audience.alerts.length === 0) continue
    for (const due of type.plan(audience)) {
      const tries = history.filter(({ kind, thread }) => kind === due.kind && thread === due.thread).length
      planned.push({ ...toNotification(channel, due, teams, now, tries), update: audience.sent.length > 0 })
    }
  }
  return type.pages ? planned : [...planned, ...planPast(channel, unheard, made, teams, now)]
}

/** One message for all the incidents that were over before they were known, and that the channel has not heard of. */
function planPast(
  channel: Channel,
  incidents: readonly AlertRecord[][],
  made: readonly Notification[],
  teams: readonly Team[],
  now: number,
): Notification[] {
  const earlier = made.filter(({ kind }) => kind === 'past')
  if (earlier.filter(({ createdAt }) => now - createdAt < PAST_LIMIT.perMs).length >= PAST_LIMIT.messages) return []
  const told = new Set(earlier.flatMap(({ alertIds }) => alertIds))
  const latest = (alerts: readonly AlertRecord[], time: 'endsAt' | 'foundAt'): number =>
    alerts.reduce((most, alert) => Math.max(most, alert[time] ?? 0), 0)
  const news = incidents
    .filter((alerts) => !alerts.some(({ id }) => told.has(id)) && !isOver(alerts, now))
    .filter((alerts) => now - latest(alerts, 'endsAt') < PAST_NEWS_MS)
    // The notification is remembered for as long as its first incident is.
    .sort((a, b) => latest(b, 'foundAt') - latest(a, 'foundAt') || latest(b, 'endsAt') - latest(a, 'endsAt'))
  const alerts = news.flat()
  if (!alerts[0]) return []
  const outlineOf = (own: AlertRecord[]): PastIncident => ({
    id: incidentIdOf(own[0] as AlertRecord),
    title: incidentTitle(own),
    startsAt: toRfc3339(own.reduce((least, { startsAt }) => Math.min(least, startsAt), now)),
    endsAt: toRfc3339(latest(own, 'endsAt')),
  })
  return [
    {
      ...toNotification(channel, { kind: 'past', thread: alerts[0].id, alerts }, teams, now, 0),
      ...(news.length > 1 && { title: countOf(news.length, 'incident'), page: '/incidents?from=now-24h' }),
      past: { count: news.length, incidents: news.slice(0, SHOWN_IN_FULL).map(outlineOf) },
    },
  ]
}

/** @param tries How many like it were made before, and withdrawn. */
function toNotification(channel: Channel, due: Due, teams: readonly Team[], now: number, tries: number): Notification {
  const { kind, thread, alerts, titled = alerts, shownAs } = due
  const first = alerts[0] as AlertRecord
  const origin = first.origin?.service ?? first.origin?.dependency
  const owner = ownerOfOrigin(teams, first.origin)
  return {
    ...UNSENT,
    id: `msg_${derivedId(first, channel.name, kind, thread, tries)}`,
    channel: channel.name,
    kind,
    thread,
    incidentId: incidentIdOf(first),
    title: incidentTitle(titled),
    severity: worstSeverity(alerts),
    alertIds: alerts.map(({ id }) => id),
    warningIds: alerts.filter(({ severity }) => severity === 'warning').map(({ id }) => id),
    alerts: alerts.slice(0, SHOWN_IN_FULL).map((alert) => ({ ...alertView(alert, [], teams), ...shownAs })),
    origin: origin && owner ? `${origin} (team ${owner.name})` : origin,
    update: false,
    createdAt: now,
  }
}
