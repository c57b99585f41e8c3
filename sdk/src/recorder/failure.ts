import { classifyError, classifyResponse, isFailedResponse } from '../classify/index.ts'
import type { Failure } from './types.ts'

/** Much code throws a plain Error on `!response.ok`. The attempt's failed request then says what went wrong. */
export function describeFailure(cause: unknown, request: Failure | undefined): Failure {
  if (isFailedResponse(cause) && !(cause instanceof Error)) return classifyResponse(cause)
  const thrown = classifyError(cause)
  if (!request) return thrown
  if (thrown.errorClass === 'unknown' && request.errorClass !== 'unknown') {
    return { ...request, message: thrown.message || request.message }
  }
  // An error may copy the status and leave out the headers.
  const sameAnswer = thrown.statusCode === request.statusCode
  return sameAnswer ? { ...thrown, retryAfterMs: thrown.retryAfterMs ?? request.retryAfterMs } : thrown
}
