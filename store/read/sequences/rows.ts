import type { ErrorClass, Outcome, StopReason } from '@retrylens/sdk/attributes'
import type { OperationSeries } from '../../../model/series.ts'
import type { Database } from '../../database.ts'
import { oneOf, or, type Sql, sql } from '../../sql.ts'

/** Enough of an attempt to order it and to name its call. */
export interface Hit {
  /** Sorts as the table does: the start, the span ID and the trace ID. It is also the attempt's identity. */
  position: string
  start_us: number
  span: string
  trace: string
  sequence_id: string
}

export interface AttemptRow extends Hit, OperationSeries {
  /** Whether the attempt itself meets the search's condition. */
  hit: number
  duration_us: number
  service_version: string
  library: string
  library_version: string
  inferred: boolean
  /** Empty where it is the trace ID. */
  own_correlation_id: string
  parent_sequence_id: string
  attempt: number
  max_attempts: number
  outcome: Outcome
  stop_reason: StopReason | ''
  error_class: ErrorClass | ''
  error_type: string
  error_message: string
  status_code: number
  backoff_ms: number | null
  planned_backoff_ms: number | null
  retry_after_ms: number | null
  idempotent: 'unknown' | 'yes' | 'no'
  idempotency_key_hash: string
  quota_available: number | null
  quota_capacity: number | null
}

/** One call's attempts, oldest first. */
export type CallRows = [AttemptRow, ...AttemptRow[]]

/** A condition on `attempts`: those of these sequences. */
export function inSequences(ids: string[]): Sql {
  const spanIds = ids.filter((id) => /^[\da-f]{16}$/.test(id)).map((id) => Buffer.from(id, 'hex'))
  const firstAttempts = spanIds.length === 0 ? [] : [sql`own_sequence_id = '' AND ${oneOf(sql`span_id`, spanIds)}`]
  return or([oneOf(sql`own_sequence_id`, ids), ...firstAttempts])
}

/** For scans, where reading every column of every row would be most of the work. */
export function readHits(db: Database, where: Sql, ending: Sql): Promise<Hit[]> {
  return read(db, sql`FROM attempts WHERE folded = 0 AND ${where} ${ending}`)
}

export function readRows(db: Database, isHit: Sql, where: Sql, ending: Sql): Promise<AttemptRow[]> {
  return read(
    db,
    sql`, ${isHit} AS hit, duration_us, environment, service, dependency, operation, service_version, library,
      library_version, inferred, own_correlation_id, parent_sequence_id, attempt, max_attempts, outcome, stop_reason, error_class, error_type, error_message,
      status_code, backoff_ms, planned_backoff_ms, retry_after_ms, idempotent, idempotency_key_hash, quota_available,
      quota_capacity
    FROM attempts PREWHERE folded = 0 AND ${where} ${ending}`,
  )
}

/**
 * Planning takes much of a look-up's time, so the query has no FINAL, aliases or functions that it can do without.
 * A resent or corrected span shows as a repeated `position`.
 */
async function read<Row extends Hit>(db: Database, rest: Sql): Promise<Row[]> {
  const rows = await db.query<Row>(sql`
    SELECT toUnixTimestamp64Micro(start_time) AS start_us, hex(span_id) AS span, hex(trace_id) AS trace,
      own_sequence_id AS sequence_id ${rest}`)
  for (const row of rows) {
    row.span = row.span.toLowerCase()
    row.trace = row.trace.toLowerCase()
    row.sequence_id ||= row.span
    row.position = `${String(row.start_us).padStart(16, '0')}${row.span}${row.trace}`
  }
  return rows
}
