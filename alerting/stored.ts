import type { SeriesFilter } from '../model/series.ts'
import type { Database } from '../store/database.ts'
import { Table } from '../store/records.ts'
import { seriesCondition } from '../store/series.ts'
import { and, type Sql, sql } from '../store/sql.ts'
import type { AlertRecord } from './record.ts'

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
