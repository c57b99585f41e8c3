import type { SeriesFilter } from '../model/series.ts'
import type { Database } from '../store/database.ts'
import { Table } from '../store/records.ts'
import { seriesCondition } from '../store/series.ts'
import { and, type Sql, sql } from '../store/sql.ts'
import { type AlertRecord, worstFirst } from './record.ts'
import type { Alert } from './schema.ts'

export const alertTable = new Table<AlertRecord>('alerts', (alert) => ({
  state: alert.state,
  environment: alert.environment,
  service: alert.service,
  dependency: alert.dependency,
  operation: alert.operation ?? '',
  starts_ms: alert.startsAt,
  ends_ms: alert.endsAt ?? 0,
  incident_ids: alert.incidentIds,
  settled: alert.settled,
}))

export function unsettledAlerts(db: Database): Promise<AlertRecord[]> {
  return alertTable.find(db, sql`NOT settled AND state != 'dropped'`, sql`ORDER BY starts_ms, id`)
}

export function openAlerts(db: Database, filter: SeriesFilter = {}): Promise<AlertRecord[]> {
  return alertTable.find(db, sql`ends_ms = 0 AND ${alertCondition({ from: 0, to: Number.MAX_SAFE_INTEGER, filter })}`)
}

export interface AlertQuery {
  from: number
  to: number
  filter: SeriesFilter
}

/** Alerts that overlap the range. One that takes operations together passes any filter on the operation. */
export function alertCondition({ from, to, filter }: AlertQuery): Sql {
  const { operation, ...edge } = filter
  return and([
    sql`state != 'dropped' AND starts_ms <= ${to} AND (ends_ms = 0 OR ends_ms >= ${from})`,
    seriesCondition(edge),
    ...(operation === undefined ? [] : [sql`operation IN ['', ${operation}]`]),
  ])
}

export interface AlertListQuery extends AlertQuery {
  state?: Alert['state'] | undefined
  limit: number
}

/** Firing alerts, then pending ones, each worst first; then resolved ones, newest first. */
export async function findAlerts(db: Database, query: AlertListQuery): Promise<AlertRecord[]> {
  const { state, limit } = query
  const within = and([alertCondition(query), state === undefined ? sql`1` : sql`state = ${state}`])
  const [open, resolved] = await Promise.all([
    state === 'resolved' ? [] : alertTable.find(db, sql`${within} AND ends_ms = 0`),
    state === 'firing' || state === 'pending'
      ? []
      : alertTable.find(db, sql`${within} AND ends_ms > 0`, sql`ORDER BY starts_ms DESC, id LIMIT ${limit}`),
  ])
  open.sort((a, b) => a.state.localeCompare(b.state) || worstFirst(a, b))
  // One may have ended between the two queries.
  const ended = new Set(resolved.map(({ id }) => id))
  return [...open.filter(({ id }) => !ended.has(id)), ...resolved].slice(0, limit)
}

export interface IncidentIdQuery extends AlertQuery {
  state?: 'open' | 'resolved' | undefined
  limit: number
}

/** The incidents that have an alert within the query, newest first. */
export async function findIncidentIds(db: Database, query: IncidentIdQuery): Promise<string[]> {
  const id = sql`incident_ids[1] AS incident`
  const [within, open] = [alertCondition(query), sql`ends_ms = 0`].map(
    (condition) => sql`${condition} AND notEmpty(incident_ids)`,
  ) as [Sql, Sql]
  const stillOpen = query.state ? await alertTable.select<{ incident: string }>(db, sql`DISTINCT ${id}`, open) : []
  const isOpen = sql`incident IN ${['', ...stillOpen.map(({ incident }) => incident)]}`
  const inState = query.state ? sql`HAVING (${isOpen}) = ${query.state === 'open'}` : sql``
  const rest = sql`GROUP BY incident ${inState} ORDER BY min(starts_ms) DESC, incident LIMIT ${query.limit}`
  return (await alertTable.select<{ incident: string }>(db, id, within, rest)).map(({ incident }) => incident)
}

/** All the alerts of these incidents. An ID that was merged into another leads to that one. */
export async function alertsOfIncidents(db: Database, ids: readonly string[]): Promise<AlertRecord[]> {
  return ids.length === 0 ? [] : alertTable.find(db, sql`hasAny(incident_ids, ${ids})`)
}
