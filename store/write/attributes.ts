import type { ATTR } from '@retrylens/sdk/attributes'

/** What each kind of attribute is once it has been read. The collector has a reader for each, and the batch a column. */
export interface Kinds {
  /** Short text that repeats. It is scrubbed of secrets. */
  name: string
  /** Text that rarely repeats. */
  id: string
  /** A whole number from 1. */
  count: number
  /** A number that is not negative. */
  amount: number | undefined
  flag: boolean
}

export const ABSENT: Kinds = { name: '', id: '', count: 0, amount: undefined, flag: false }

/**
 * The span attributes that are stored as they come, by their key in `ATTR`. To store another, name it there, add its
 * column in a migration, and add a line here.
 */
const MAPPING = {
  library: { column: 'library', kind: 'name' },
  libraryVersion: { column: 'library_version', kind: 'name' },
  inferred: { column: 'inferred', kind: 'flag' },
  parentSequenceId: { column: 'parent_sequence_id', kind: 'id' },
  maxAttempts: { column: 'max_attempts', kind: 'count' },
  backoffMs: { column: 'backoff_ms', kind: 'amount' },
  plannedBackoffMs: { column: 'planned_backoff_ms', kind: 'amount' },
  retryAfterMs: { column: 'retry_after_ms', kind: 'amount' },
  idempotencyKeyHash: { column: 'idempotency_key_hash', kind: 'id' },
  quotaAvailable: { column: 'quota_available', kind: 'amount' },
  quotaCapacity: { column: 'quota_capacity', kind: 'amount' },
} as const satisfies { [Field in keyof typeof ATTR]?: { column: string; kind: keyof Kinds } }

type Field = keyof typeof MAPPING

export type StoredAttributes = { -readonly [Name in Field]: Kinds[(typeof MAPPING)[Name]['kind']] }

export const STORED_ATTRIBUTES = (Object.keys(MAPPING) as Field[]).map((field) => ({ field, ...MAPPING[field] }))
