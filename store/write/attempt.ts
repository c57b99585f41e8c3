import type { ErrorClass, Outcome, StopReason } from '@retrylens/sdk/attributes'
import type { OperationSeries } from '../../model/series.ts'
import { ABSENT, STORED_ATTRIBUTES, type StoredAttributes } from './attributes.ts'

/** One stored span. Absent text is empty, and an absent whole number is 0. */
export interface Attempt extends StoredAttributes {
  /** Epoch microseconds. With the two IDs (lower-case hex), this is the attempt's identity. */
  startUs: number
  traceId: string
  spanId: string
  durationUs: number
  series: OperationSeries
  serviceVersion: string
  sequenceId: string
  correlationId: string
  attempt: number
  /** How many attempts a summary stands for; 0 for a single attempt. */
  folded: number
  /** On a summary: the sum of its attempts' waits. */
  foldedWaitMs: number | undefined
  /** On a summary: its attempts' durations, as `milliseconds:count` pairs between commas. */
  foldedDurationsMs: string
  outcome: Outcome
  stopReason: StopReason | ''
  errorClass: ErrorClass | ''
  errorType: string
  errorMessage: string
  statusCode: number
  idempotent: boolean | undefined
}

/** Every field at its default. */
export const BLANK_ATTEMPT: Readonly<Attempt> = {
  startUs: 0,
  traceId: '',
  spanId: '',
  durationUs: 0,
  series: { environment: '', service: '', dependency: '', operation: '' },
  serviceVersion: '',
  sequenceId: '',
  correlationId: '',
  attempt: 1,
  folded: 0,
  foldedWaitMs: undefined,
  foldedDurationsMs: '',
  outcome: 'success',
  stopReason: '',
  errorClass: '',
  errorType: '',
  errorMessage: '',
  statusCode: 0,
  idempotent: undefined,
  ...(Object.fromEntries(STORED_ATTRIBUTES.map(({ field, kind }) => [field, ABSENT[kind]])) as StoredAttributes),
}

/** Longer IDs are stored, and looked up, by their first characters. */
export const MAX_ID_LENGTH = 1024
