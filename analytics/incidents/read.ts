import { byIncident } from '../../alerting/incident-grouping.ts'
import { incidentTitle } from '../../alerting/incident-title.ts'
import { type AlertRecord, firedAtOf, incidentIdOf, isFiring, worstSeverity } from '../../alerting/record.ts'
import { activeSilences } from '../../alerting/silences.ts'
import {
  alertCondition,
  alertsOfIncidents,
  alertTable,
  findIncidentIds,
  type IncidentIdQuery,
} from '../../alerting/stored.ts'
import { alertView } from '../../alerting/view.ts'
import { NotFoundError } from '../../model/errors.ts'
import { distinct } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import type { SeriesFilter } from '../../model/series.ts'
import { timeOrNull, toRfc3339 } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import type { Store } from '../../store/index.ts'
import { sql } from '../../store/sql.ts'
import type { Config } from '../config.ts'
import { type Analysis, analyseIncident } from './analyse.ts'
import { analysisTable, type Outline, readOutlines } from './archive.ts'
import { inTimeOrder } from './events.ts'
import { readResponses } from './responses.ts'
import type { Incident, IncidentList, IncidentSummary, Timeline } from './schema.ts'
import { analyseRange } from './timeline.ts'
import { UNKNOWN_IMPACT } from './totals.ts'

/** An incident's alerts, in the order they fired. An ID that was merged into another leads to that one. */
export async function alertsOf(db: Database, id: string): Promise<AlertRecord[]> {
  const [alerts] = byIncident(await alertsOfIncidents(db, [id])).values()
  if (!alerts) throw new NotFoundError('There is no incident with this ID.', 'id')
  return alerts
}

/** The alerts of the newest incidents that have an alert within the query. */
export async function findIncidents(db: Database, query: IncidentIdQuery): Promise<Map<string, AlertRecord[]>> {
  const ids = await findIncidentIds(db, query)
  const incidents = byIncident(await alertsOfIncidents(db, ids))
  return new Map([...incidents].sort(([a], [b]) => ids.indexOf(a) - ids.indexOf(b)))
}

/** The archivist gets to a new incident within seconds. Until then a list works out this many itself, less findings. */
const MAX_UNARCHIVED = 3

export async function listIncidents(store: Store, query: IncidentIdQuery, config: Config): Promise<IncidentList> {
  const found = [...(await findIncidents(store.reads, { ...query, limit: query.limit + 1 }))]
  const listed = found.slice(0, query.limit)
  const outlines = await readOutlines(
    store.reads,
    listed.map(([id]) => id),
  )
  for (const [id, alerts] of listed.filter(([id]) => !outlines.has(id)).slice(0, MAX_UNARCHIVED)) {
    const analysis = await analyseIncident(store, id, alerts, config, Date.now(), [])
    if (analysis) outlines.set(id, analysis)
  }
  return {
    incidents: listed.map(([id, alerts]) => summaryOf(id, alerts, outlines.get(id))),
    truncated: found.length > listed.length,
  }
}

function summaryOf(id: string, alerts: readonly AlertRecord[], outline: Outline | undefined): IncidentSummary {
  const open = alerts.some(isFiring)
  const edges = [...alerts, ...(outline?.impact.chain ?? [])]
  // An alert that was found late has only the time at which it would have fired.
  const live = alerts.filter(({ past }) => !past)
  const alertedAt = Math.min(...(live.length > 0 ? live : alerts).map(firedAtOf))
  const resolvedAt = Math.max(...alerts.map(({ endsAt }) => endsAt ?? 0))
  return {
    id,
    title: incidentTitle(alerts, outline?.impact.origin?.dependency),
    state: open ? 'open' : 'resolved',
    severity: worstSeverity(alerts),
    environment: alerts[0]?.environment ?? '',
    services: distinct(edges.map(({ service }) => service)),
    dependencies: distinct(edges.map(({ dependency }) => dependency)),
    startsAt: toRfc3339(outline?.onset ?? Math.min(...alerts.map(({ startsAt }) => startsAt))),
    alertedAt: toRfc3339(alertedAt),
    endsAt: timeOrNull(open ? null : (outline?.recoveredAt ?? resolvedAt)),
    lastFailureAt: timeOrNull(outline?.lastFailure ?? outline?.recoveredAt),
    recovered: typeof outline?.recoveredAt === 'number',
    alertCount: alerts.length,
    past: live.length === 0,
    impact: outline?.impact ?? UNKNOWN_IMPACT,
  }
}

/** From the attempts until the incident is settled, unless that is slow, and from the archive after that. */
async function analysisOf(
  store: Store,
  id: string,
  alerts: AlertRecord[],
  config: Config,
): Promise<Analysis | undefined> {
  const [archived] = await analysisTable.find(store.reads, sql`id = ${id}`)
  if (alerts.every(({ settled }) => settled) || Date.now() < (archived?.servedUntil ?? 0)) return archived
  // Findings are the slow part, and the archivist keeps them fresh enough.
  return (await analyseIncident(store, id, alerts, config, Date.now(), archived?.findings)) ?? archived
}

export async function readIncident(store: Store, askedId: string, config: Config): Promise<Incident> {
  const alerts = await alertsOf(store.reads, askedId)
  const id = alerts.map(incidentIdOf)[0] ?? askedId
  const [analysis, { events, notes }, silences] = await Promise.all([
    analysisOf(store, id, alerts, config),
    readResponses(store.reads, alerts),
    activeSilences(store.reads, Date.now()),
  ])
  return {
    ...summaryOf(id, alerts, analysis),
    alerts: alerts.map((alert) => alertView(alert, silences, config.teams)),
    events: inTimeOrder([...(analysis?.events ?? []), ...events]),
    sequences: analysis?.sequences ?? [],
    chart: analysis?.chart ?? { stepMs: 10_000, points: [] },
    notes,
    findings: analysis?.findings ?? [],
  }
}

export async function readTimeline(
  store: Store,
  range: Range,
  filter: SeriesFilter,
  config: Config,
): Promise<Timeline> {
  const fired = sql`${alertCondition({ ...range, filter })} AND notEmpty(incident_ids)`
  const [timeline, { events }] = await Promise.all([
    analyseRange(store, range, filter, config),
    alertTable
      .find(store.reads, fired, sql`ORDER BY starts_ms LIMIT 2000`)
      .then((alerts) => readResponses(store.reads, alerts)),
  ])
  const within = events.filter(({ time }) => time >= timeline.from && time < timeline.to)
  return { ...timeline, events: inTimeOrder([...timeline.events, ...within]) }
}
