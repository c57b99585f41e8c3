import type { ErrorClass, Outcome, StopReason } from '@retrylens/sdk/attributes'
import type { OperationSeries } from '../../model/series.ts'

/** One stored span. Absent text is empty, and an absent whole number is 0. */
export interface Attempt {
  /** Epoch microseconds. With the two IDs (lower-case hex), this is the attempt's identity. */
  startUs: number
  traceId: string
  spanId: string
  durationUs: number
  series: OperationSeries
  serviceVersion: string
  library: string
  sequenceId: string
  correlationId: string
  parentSequenceId: string
  attempt: number
  maxAttempts: number
  /** How many attempts a summary stands for; 0 for a single attempt. */
  folded: number
  outcome: Outcome
  stopReason: StopReason | ''
  errorClass: ErrorClass | ''
  errorType: string
  errorMessage: string
  statusCode: number
  backoffMs: number | undefined
  plannedBackoffMs: number | undefined
  retryAfterMs: number | undefined
  idempotent: boolean | undefined
  idempotencyKeyHash: string
  quotaAvailable: number | undefined
  quotaCapacity: number | undefined
}

/** Longer IDs are stored, and looked up, by their first characters. */
export const MAX_ID_LENGTH = 1024
