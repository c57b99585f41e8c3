import type { ErrorClass, Outcome, StopReason } from '@retrylens/sdk/attributes'
import type { OperationSeries } from '../../model/series.ts'
import { toRfc3339 } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import { oneOf, or, type Sql, sql } from '../../store/sql.ts'
import type { Sequence, SequenceAttempt } from './schema.ts'

/** Enough of an attempt to order it and to name its call. */
export interface Hit extends Pick<OperationSeries, 'environment' | 'service'> {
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

/** Another language's sequence IDs may be counters, so they are unique only within a service. */
export const callOf = (row: Hit): string => JSON.stringify([row.sequence_id, row.environment, row.service])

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
    sql`, ${isHit} AS hit, duration_us, dependency, operation, service_version, library, own_correlation_id,
      parent_sequence_id, attempt, max_attempts, outcome, stop_reason, error_class, error_type, error_message,
      status_code, backoff_ms, planned_backoff_ms, retry_after_ms, idempotent, idempotency_key_hash, quota_available,
      quota_capacity
    FROM attempts PREWHERE folded = 0 AND ${where} ${ending}`,
  )
}

/**
 * Planning takes much of a look-up's time, so the query has no FINAL, aliases or functions that it can do without.
 * A resent span shows as a repeated `position`.
 */
async function read<Row extends Hit>(db: Database, rest: Sql): Promise<Row[]> {
  const rows = await db.query<Row>(sql`
    SELECT toUnixTimestamp64Micro(start_time) AS start_us, hex(span_id) AS span, hex(trace_id) AS trace,
      own_sequence_id AS sequence_id, environment, service ${rest}`)
  for (const row of rows) {
    row.span = row.span.toLowerCase()
    row.trace = row.trace.toLowerCase()
    row.sequence_id ||= row.span
    row.position = `${String(row.start_us).padStart(16, '0')}${row.span}${row.trace}`
  }
  return rows
}

/** One call's attempts, in any order. */
export function toSequence(rows: AttemptRow[]): Sequence {
  const ordered = rows.toSorted((a, b) => a.start_us - b.start_us || a.attempt - b.attempt)
  const [first, last] = [ordered[0], ordered.at(-1)] as [AttemptRow, AttemptRow]
  const idempotent = ordered.findLast((row) => row.idempotent !== 'unknown')?.idempotent
  return {
    id: first.sequence_id,
    correlationId: first.own_correlation_id || first.trace,
    traceId: first.trace,
    parentSequenceId: first.parent_sequence_id || null,
    environment: first.environment,
    service: first.service,
    serviceVersion: first.service_version || null,
    dependency: first.dependency,
    operation: first.operation,
    library: first.library || null,
    idempotent: idempotent === undefined ? null : idempotent === 'yes',
    idempotencyKeyHash: first.idempotency_key_hash || null,
    maxAttempts: last.max_attempts || null,
    outcome: last.outcome,
    stopReason: last.stop_reason || null,
    startTime: toRfc3339(first.start_us / 1000),
    durationMs: (last.start_us + last.duration_us - first.start_us) / 1000,
    attemptCount: ordered.length,
    attempts: ordered.map(toAttempt),
  }
}

function toAttempt(row: AttemptRow): SequenceAttempt {
  return {
    attempt: row.attempt,
    spanId: row.span,
    traceId: row.trace,
    startTime: toRfc3339(row.start_us / 1000),
    durationMs: row.duration_us / 1000,
    backoffMs: row.backoff_ms ?? (row.attempt === 1 ? 0 : null),
    plannedBackoffMs: row.planned_backoff_ms,
    retryAfterMs: row.retry_after_ms,
    outcome: row.outcome,
    stopReason: row.stop_reason || null,
    errorClass: row.error_class || null,
    errorType: row.error_type || null,
    errorMessage: row.error_message || null,
    statusCode: row.status_code || null,
    quotaAvailable: row.quota_available,
    quotaCapacity: row.quota_capacity,
  }
}
