/** The attributes of an attempt's span. The service reads the same names. */
export const ATTR = {
  attempt: 'retry.attempt',
  sequenceId: 'retry.sequence_id',
  parentSequenceId: 'retry.parent_sequence_id',
  correlationId: 'retry.correlation_id',
  dependency: 'retry.dependency',
  maxAttempts: 'retry.max_attempts',
  outcome: 'retry.outcome',
  stopReason: 'retry.stop_reason',
  errorClass: 'retry.error_class',
  errorType: 'error.type',
  statusCode: 'http.response.status_code',
  backoffMs: 'retry.backoff_ms',
  plannedBackoffMs: 'retry.planned_backoff_ms',
  retryAfterMs: 'retry.retry_after_ms',
  idempotent: 'retry.idempotent',
  idempotencyKeyHash: 'retry.idempotency_key_hash',
  quotaAvailable: 'retry.quota.available',
  quotaCapacity: 'retry.quota.capacity',
  library: 'retry.library',
  libraryVersion: 'retry.library_version',
  inferred: 'retry.inferred',
  count: 'retry.count',
  /** On a summary: the sum of its attempts' waits. */
  waitedMs: 'retry.waited_ms',
  /** On a summary: its attempts' durations as `milliseconds:count` pairs, such as `12.5:40,18:3`. */
  durationsMs: 'retry.durations_ms',
  copy: 'retry.copy',
} as const

/** What a process says of itself, as attributes of its resource. Lists are separated by commas. */
export const PROCESS_ATTR = {
  sdkVersion: 'retrylens.sdk.version',
  /** Whether bare HTTP requests are recorded. */
  watchesRequests: 'retrylens.watches_requests',
  /** Each as `name@version`. */
  hookedLibraries: 'retrylens.libraries.hooked',
  missedLibraries: 'retrylens.libraries.missed',
  /** The hosts under which the process has been reached. */
  servedHosts: 'retrylens.served_hosts',
} as const

export const OUTCOMES = ['success', 'retry', 'gave_up', 'failure'] as const
export type Outcome = (typeof OUTCOMES)[number]

export const STOP_REASONS = [
  'permanent',
  'not_idempotent',
  'max_attempts',
  'time_budget',
  'quota',
  'nested',
  'aborted',
  'unknown',
] as const
export type StopReason = (typeof STOP_REASONS)[number]

export const ERROR_CLASSES = ['transient', 'timeout', 'throttle', 'permanent', 'unknown'] as const
export type ErrorClass = (typeof ERROR_CLASSES)[number]

/** A summary span (`retry.count`) never crosses a bucket of this length. */
export const BUCKET_MS = 10_000

/** What a name becomes once there are too many to keep apart. */
export const FOLDED_NAME = '(other)'

/** Follows the dependency's name in a layer's series, whose attempts are not that dependency's requests. */
export const OUTER_SUFFIX = ' (outer retries)'
