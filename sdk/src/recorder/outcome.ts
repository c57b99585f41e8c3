import type { Outcome, StopReason } from '../attributes.ts'
import type { Attempt } from './types.ts'

/** Whether the attempt's call left any retrying to the code around it, so that a later request may continue it. */
export function isJoinable({ call }: Attempt): boolean {
  return call.kind !== 'loop' && call.begun === 1
}

/** The outcome of an attempt that has ended, or undefined while that depends on what happens next. */
export function outcomeOf(attempt: Attempt, late: boolean): Outcome | undefined {
  const { call, request } = attempt
  if (attempt.heldBy) return undefined
  // A body may yet break.
  if (!attempt.failure) return request?.running ? undefined : 'success'
  if (call.last !== attempt || call.handedOver) return 'retry'
  if (!call.ended || (request?.mayBeRetried && isJoinable(attempt))) return undefined
  // Attempts overlapped, and it was not the last to begin that succeeded.
  if (late || (call.succeeded && !attempt.overruled)) return 'failure'
  if (!call.continues || call.stopReason) return 'gave_up'
  if (call.maxAttempts === undefined) return 'failure'
  return attempt.number < call.maxAttempts ? 'retry' : 'gave_up'
}

export function stopReasonOf({ call, number }: Attempt): StopReason {
  return call.stopReason ?? (number >= (call.maxAttempts ?? Number.POSITIVE_INFINITY) ? 'max_attempts' : 'unknown')
}
