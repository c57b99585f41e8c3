export const FINDING_KINDS = [
  'permanent_retried',
  'unsafe_retry',
  'no_backoff',
  'no_jitter',
  'retry_after_ignored',
  'unbounded',
  'nested_retries',
  'futile_attempts',
] as const

/** Worst first. */
export const FINDING_SEVERITIES = ['critical', 'warning', 'info'] as const
export type FindingSeverity = (typeof FINDING_SEVERITIES)[number]
