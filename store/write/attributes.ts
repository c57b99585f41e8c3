import type { ATTR } from '@retrylens/sdk/attributes'

/** What each kind of attribute is once it has been read. The batch has a column for each. */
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

interface Stored<Field extends string> {
  column: string
  kind: keyof Kinds
  /** Written out, because `row[field]` with a name that varies takes several times as long. */
  of(row: Record<Field, unknown>): unknown
}

/**
 * The span attributes that are stored as they come, by their key in `ATTR`. To store another, name it there, add its
 * column in a migration, and add a line here and in `collector/mapping.ts`.
 */
const MAPPING = {
  library: { column: 'library', kind: 'name', of: (row) => row.library },
  libraryVersion: { column: 'library_version', kind: 'name', of: (row) => row.libraryVersion },
  inferred: { column: 'inferred', kind: 'flag', of: (row) => row.inferred },
  parentSequenceId: { column: 'parent_sequence_id', kind: 'id', of: (row) => row.parentSequenceId },
  maxAttempts: { column: 'max_attempts', kind: 'count', of: (row) => row.maxAttempts },
  backoffMs: { column: 'backoff_ms', kind: 'amount', of: (row) => row.backoffMs },
  plannedBackoffMs: { column: 'planned_backoff_ms', kind: 'amount', of: (row) => row.plannedBackoffMs },
  retryAfterMs: { column: 'retry_after_ms', kind: 'amount', of: (row) => row.retryAfterMs },
  idempotencyKeyHash: { column: 'idempotency_key_hash', kind: 'id', of: (row) => row.idempotencyKeyHash },
  quotaAvailable: { column: 'quota_available', kind: 'amount', of: (row) => row.quotaAvailable },
  quotaCapacity: { column: 'quota_capacity', kind: 'amount', of: (row) => row.quotaCapacity },
} as const satisfies { [Field in keyof typeof ATTR]?: Stored<Field> }

type Field = keyof typeof MAPPING

export type StoredAttributes = { -readonly [Name in Field]: Kinds[(typeof MAPPING)[Name]['kind']] }

export const STORED_ATTRIBUTES = (Object.keys(MAPPING) as Field[]).map((field) => ({ field, ...MAPPING[field] }))
