import { BUCKET_MS, ERROR_CLASSES, OUTCOMES, STOP_REASONS } from '@retrylens/sdk/attributes'
import type { Attempt } from './attempt.ts'
import { type Kinds, STORED_ATTRIBUTES } from './attributes.ts'
import {
  type ColumnOf,
  Enum,
  Flag,
  type Getter,
  Id,
  Name,
  nativeBlock,
  OptionalFloat,
  Text,
  Whole32,
  Whole64,
} from './native.ts'

/** Attempts, encoded and ready to store. */
export interface Block {
  /** In ClickHouse's Native format, which names its columns. */
  rows: Buffer
  /** The 10-second buckets touched, counted from the epoch. */
  buckets: number[]
  /** The fingerprint of every ID by which a row can be looked up. Unknown for a block read back from disk. */
  ids?: Int32Array
  /** Unknown, like the IDs, for a block read back. */
  hasSummaries?: boolean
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

const NEW_COLUMN: { [Kind in keyof Kinds]: () => ColumnOf<Kinds[Kind]> } = {
  name: () => new Name(),
  id: () => new Text(),
  count: () => new Whole32('UInt32'),
  amount: () => new OptionalFloat(32),
  flag: () => new Flag(),
}

/** Each column goes over the rows, and so many stay in the processor's cache meanwhile. */
const ROWS_AT_ONCE = 512

/** A column, and how to add attempts to it. */
interface Filled {
  column: Omit<ColumnOf<never>, 'add'>
  add(rows: readonly Attempt[]): void
}

function filled<Value>(column: ColumnOf<Value>, of: Getter<Attempt, Value>): Filled {
  return { column, add: (rows) => column.add(rows, of) }
}

/** Attempts on their way to one commit. They are held as columns, so that the objects can be collected young. */
export class AttemptBatch {
  size = 0
  #hasSummaries = false
  readonly #ids: number[] = []
  readonly #buckets = new Set<number>()

  readonly #columns: Record<string, Filled> = {
    start_time: filled(new Whole64("DateTime64(6, 'UTC')"), (row) => row.startUs),
    span_id: filled(new Id(8), (row) => row.spanId),
    trace_id: filled(new Id(16), (row) => row.traceId),
    duration_us: filled(new Whole64('UInt64'), (row) => row.durationUs),
    environment: filled(new Name(), (row) => row.series.environment),
    service: filled(new Name(), (row) => row.series.service),
    dependency: filled(new Name(), (row) => row.series.dependency),
    operation: filled(new Name(), (row) => row.series.operation),
    service_version: filled(new Name(), (row) => row.serviceVersion),
    own_sequence_id: filled(new Text(), (row) => (row.sequenceId === row.spanId ? '' : row.sequenceId)),
    own_correlation_id: filled(new Text(), (row) => (row.correlationId === row.traceId ? '' : row.correlationId)),
    attempt: filled(new Whole32('UInt32'), (row) => row.attempt),
    folded: filled(new Whole32('UInt32'), (row) => row.folded),
    folded_wait_ms: filled(new OptionalFloat(64), (row) => row.foldedWaitMs),
    folded_durations_ms: filled(new Text(), (row) => row.foldedDurationsMs),
    outcome: filled(new Enum(OUTCOMES), (row) => row.outcome),
    stop_reason: filled(new Enum(['', ...STOP_REASONS]), (row) => row.stopReason),
    error_class: filled(new Enum(['', ...ERROR_CLASSES]), (row) => row.errorClass),
    error_type: filled(new Name(), (row) => row.errorType),
    error_message: filled(new Text(), (row) => row.errorMessage),
    status_code: filled(new Whole32('UInt32'), (row) => row.statusCode),
    idempotent: filled(new Enum(['unknown', 'yes', 'no']), (row) =>
      row.idempotent === undefined ? 'unknown' : row.idempotent ? 'yes' : 'no',
    ),
    ...Object.fromEntries(
      STORED_ATTRIBUTES.map(({ column, kind, of }) => [column, filled(NEW_COLUMN[kind]() as ColumnOf<unknown>, of)]),
    ),
  }

  add(rows: readonly Attempt[]): this {
    for (let at = 0; at < rows.length; at += ROWS_AT_ONCE) {
      const some = rows.slice(at, at + ROWS_AT_ONCE)
      for (const { add } of Object.values(this.#columns)) add(some)
    }
    let lastBucket = -1
    for (const row of rows) {
      this.#ids.push(fingerprint(row.traceId), fingerprint(row.sequenceId))
      if (row.correlationId !== row.traceId) this.#ids.push(fingerprint(row.correlationId))
      if (row.parentSequenceId !== '') this.#ids.push(fingerprint(row.parentSequenceId))
      const bucket = Math.floor(row.startUs / (BUCKET_MS * 1000))
      if (bucket !== lastBucket) this.#buckets.add(bucket)
      lastBucket = bucket
      if (row.folded > 0) this.#hasSummaries = true
    }
    this.size += rows.length
    return this
  }

  /** Empties the batch and keeps its memory. */
  clear(): this {
    for (const { column } of Object.values(this.#columns)) column.clear()
    this.#buckets.clear()
    this.#hasSummaries = false
    this.size = this.#ids.length = 0
    return this
  }

  toBlock(): Block {
    const columns = Object.entries(this.#columns).map(([name, { column }]) => [name, column])
    return {
      rows: nativeBlock(Object.fromEntries(columns), this.size),
      buckets: [...this.#buckets],
      ids: new Int32Array(this.#ids),
      hasSummaries: this.#hasSummaries,
    }
  }
}
