import { BUCKET_MS, ERROR_CLASSES, OUTCOMES, STOP_REASONS } from '@retrylens/sdk/attributes'
import type { Attempt } from './attempt.ts'
import { type Kinds, STORED_ATTRIBUTES } from './attributes.ts'
import { type Column, Enum, Flag, Id, Name, nativeBlock, OptionalFloat, Text, Whole32, Whole64 } from './native.ts'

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

type ColumnOf<Value> = Column & { push(value: Value): void; clear(): void }

const NEW_COLUMN: { [Kind in keyof Kinds]: () => ColumnOf<Kinds[Kind]> } = {
  name: () => new Name(),
  id: () => new Text(),
  count: () => new Whole32('UInt32'),
  amount: () => new OptionalFloat(32),
  flag: () => new Flag(),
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
    own_sequence_id: new Text(),
    own_correlation_id: new Text(),
    attempt: new Whole32('UInt32'),
    folded: new Whole32('UInt32'),
    folded_wait_ms: new OptionalFloat(64),
    folded_durations_ms: new Text(),
    outcome: new Enum(OUTCOMES),
    stop_reason: new Enum(['', ...STOP_REASONS]),
    error_class: new Enum(['', ...ERROR_CLASSES]),
    error_type: new Name(),
    error_message: new Text(),
    status_code: new Whole32('UInt32'),
    idempotent: new Enum(['unknown', 'yes', 'no']),
  }

  readonly #attributes = STORED_ATTRIBUTES.map(({ field, column, kind }) => ({
    field,
    column,
    values: NEW_COLUMN[kind]() as ColumnOf<Kinds[keyof Kinds]>,
  }))

  readonly #allColumns: Record<string, ColumnOf<never>> = {
    ...this.#columns,
    ...Object.fromEntries(this.#attributes.map(({ column, values }) => [column, values])),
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
      columns.own_sequence_id.push(row.sequenceId === row.spanId ? '' : row.sequenceId)
      columns.own_correlation_id.push(row.correlationId === row.traceId ? '' : row.correlationId)
      columns.attempt.push(row.attempt)
      columns.folded.push(row.folded)
      columns.folded_wait_ms.push(row.foldedWaitMs)
      columns.folded_durations_ms.push(row.foldedDurationsMs)
      columns.outcome.push(row.outcome)
      columns.stop_reason.push(row.stopReason)
      columns.error_class.push(row.errorClass)
      columns.error_type.push(row.errorType)
      columns.error_message.push(row.errorMessage)
      columns.status_code.push(row.statusCode)
      columns.idempotent.push(row.idempotent === undefined ? 'unknown' : row.idempotent ? 'yes' : 'no')
      this.#ids.push(fingerprint(row.traceId), fingerprint(row.sequenceId))
      if (row.correlationId !== row.traceId) this.#ids.push(fingerprint(row.correlationId))
      if (row.parentSequenceId !== '') this.#ids.push(fingerprint(row.parentSequenceId))
      this.#buckets.add(Math.floor(row.startUs / (BUCKET_MS * 1000)))
    }
    for (const { field, values } of this.#attributes) for (const row of rows) values.push(row[field])
    this.size += rows.length
    return this
  }

  /** Empties the batch and keeps its memory. */
  clear(): this {
    for (const column of Object.values(this.#allColumns)) column.clear()
    this.#buckets.clear()
    this.size = this.#ids.length = 0
    return this
  }

  toBlock(): Block {
    return {
      rows: nativeBlock(this.#allColumns, this.size),
      buckets: [...this.#buckets],
      ids: new Int32Array(this.#ids),
    }
  }
}
