import { toRfc3339 } from '../../model/time.ts'
import type { AttemptRow, CallRows } from '../../store/read/sequences/rows.ts'
import type { Sequence, SequenceAttempt } from './schema.ts'

export function toSequence(rows: CallRows): Sequence {
  const [first] = rows
  const last = rows.at(-1) ?? first
  const idempotent = rows.findLast((row) => row.idempotent !== 'unknown')?.idempotent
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
    libraryVersion: first.library_version || null,
    inferred: rows.some((row) => row.inferred),
    idempotent: idempotent === undefined ? null : idempotent === 'yes',
    idempotencyKeyHash: first.idempotency_key_hash || null,
    maxAttempts: last.max_attempts || null,
    outcome: last.outcome,
    stopReason: last.stop_reason || null,
    startTime: toRfc3339(first.start_us / 1000),
    durationMs: (last.start_us + last.duration_us - first.start_us) / 1000,
    attemptCount: rows.length,
    attempts: rows.map((row, at) => toAttempt(row, rows[at - 1], rows[at + 1])),
  }
}

/** What a span leaves unsaid is taken from its neighbours: the wait from the gap, and the outcome from what followed. */
function toAttempt(row: AttemptRow, previous: AttemptRow | undefined, next: AttemptRow | undefined): SequenceAttempt {
  return {
    attempt: row.attempt,
    spanId: row.span,
    traceId: row.trace,
    startTime: toRfc3339(row.start_us / 1000),
    durationMs: row.duration_us / 1000,
    backoffMs: row.backoff_ms ?? gapMs(row, previous),
    plannedBackoffMs: row.planned_backoff_ms,
    retryAfterMs: row.retry_after_ms,
    outcome: row.outcome === 'failure' && next ? 'retry' : row.outcome,
    stopReason: row.stop_reason || null,
    errorClass: row.error_class || null,
    errorType: row.error_type || null,
    errorMessage: row.error_message || null,
    statusCode: row.status_code || null,
    quotaAvailable: row.quota_available,
    quotaCapacity: row.quota_capacity,
  }
}

function gapMs(row: AttemptRow, previous: AttemptRow | undefined): number | null {
  if (row.attempt === 1) return 0
  if (previous?.attempt !== row.attempt - 1) return null
  return Math.max(0, row.start_us - previous.start_us - previous.duration_us) / 1000
}
