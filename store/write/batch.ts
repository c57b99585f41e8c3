import { BUCKET_MS, ERROR_CLASSES, OUTCOMES, STOP_REASONS } from '@retrylens/sdk/attributes'
import type { Attempt } from './attempt.ts'
import { Enum, Id, Name, nativeBlock, OptionalFloat, Text, Whole32, Whole64 } from './native.ts'

/** Attempts, encoded and ready to store. */
export interface Block {
  /** In ClickHouse's Native format, which names its columns. */
  rows: Buffer
  /** The 10-second buckets touched, counted from the epoch. */
  buckets: number[]
  /** The fingerprint of every ID by which a row can be looked up. Unknown for a block read back from disk. */
  ids?: Int32Array
}

/** Where the block's oldest bucket begins, in epoch ms. */
export function earliestOf({ buckets }: Block): number {
  return buckets.reduce((least, bucket) => Math.min(least, bucket), Number.POSITIVE_INFINITY) * BUCKET_MS
}

/** Whether a row may have this ID. A chance match does no harm. */
export function mayHave({ ids }: Block, id: string): boolean {
  return ids?.includes(fingerprint(id)) ?? true
}

/** Only the end is read, where IDs differ most. Storing can repair a character beyond ASCII, so those count as one. */
function fingerprint(id: string): number {
  let hash = id.length
  for (let at = Math.max(0, id.length - 8); at < id.length; at++)
    hash = Math.imul(hash, 31) + Math.min(id.charCodeAt(at), 128)
  return hash & 0x3fffffff
}

/** Attempts on their way to one commit. They are held as columns, so that the objects can be collected young. */
export class AttemptBatch {
  size = 0
  readonly #ids: number[] = []
  readonly #buckets = new Set<number>()

  readonly #columns = {
    start_time: new Whole64("DateTime64(6, 'UTC')"),
    span_id: new Id(8),
    trace_id: new Id(16),
    duration_us: new Whole64('UInt64'),
    environment: new Name(),
    service: new Name(),
    dependency: new Name(),
    operation: new Name(),
    service_version: new Name(),
    library: new Name(),
    own_sequence_id: new Text(),
    own_correlation_id: new Text(),
    parent_sequence_id: new Text(),
    attempt: new Whole32('UInt32'),
    max_attempts: new Whole32('UInt32'),
    folded: new Whole32('UInt32'),
    outcome: new Enum(OUTCOMES),
    stop_reason: new Enum(['', ...STOP_REASONS]),
    error_class: new Enum(['', ...ERROR_CLASSES]),
    error_type: new Name(),
    error_message: new Text(),
    status_code: new Whole32('UInt32'),
    backoff_ms: new OptionalFloat(),
    planned_backoff_ms: new OptionalFloat(),
    retry_after_ms: new OptionalFloat(),
    idempotent: new Enum(['unknown', 'yes', 'no']),
    idempotency_key_hash: new Text(),
    quota_available: new OptionalFloat(),
    quota_capacity: new OptionalFloat(),
  }

  add(rows: readonly Attempt[]): this {
    const columns = this.#columns
    for (const row of rows) {
      columns.start_time.push(row.startUs)
      columns.span_id.push(row.spanId)
      columns.trace_id.push(row.traceId)
      columns.duration_us.push(row.durationUs)
      columns.environment.push(row.series.environment)
      columns.service.push(row.series.service)
      columns.dependency.push(row.series.dependency)
      columns.operation.push(row.series.operation)
      columns.service_version.push(row.serviceVersion)
      columns.library.push(row.library)
      columns.own_sequence_id.push(row.sequenceId === row.spanId ? '' : row.sequenceId)
      columns.own_correlation_id.push(row.correlationId === row.traceId ? '' : row.correlationId)
      columns.parent_sequence_id.push(row.parentSequenceId)
      columns.attempt.push(row.attempt)
      columns.max_attempts.push(row.maxAttempts)
      columns.folded.push(row.folded)
      columns.outcome.push(row.outcome)
      columns.stop_reason.push(row.stopReason)
      columns.error_class.push(row.errorClass)
      columns.error_type.push(row.errorType)
      columns.error_message.push(row.errorMessage)
      columns.status_code.push(row.statusCode)
      columns.backoff_ms.push(row.backoffMs)
      columns.planned_backoff_ms.push(row.plannedBackoffMs)
      columns.retry_after_ms.push(row.retryAfterMs)
      columns.idempotent.push(row.idempotent === undefined ? 'unknown' : row.idempotent ? 'yes' : 'no')
      columns.idempotency_key_hash.push(row.idempotencyKeyHash)
      columns.quota_available.push(row.quotaAvailable)
      columns.quota_capacity.push(row.quotaCapacity)
      this.#ids.push(fingerprint(row.traceId), fingerprint(row.sequenceId))
      if (row.correlationId !== row.traceId) this.#ids.push(fingerprint(row.correlationId))
      if (row.parentSequenceId !== '') this.#ids.push(fingerprint(row.parentSequenceId))
      this.#buckets.add(Math.floor(row.startUs / (BUCKET_MS * 1000)))
    }
    this.size += rows.length
    return this
  }

  /** Empties the batch and keeps its memory. */
  clear(): this {
    for (const column of Object.values(this.#columns)) column.clear()
    this.#buckets.clear()
    this.size = this.#ids.length = 0
    return this
  }

  toBlock(): Block {
    return { rows: nativeBlock(this.#columns, this.size), buckets: [...this.#buckets], ids: new Int32Array(this.#ids) }
  }
}
