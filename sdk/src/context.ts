import { activeAttempt } from './recorder/index.ts'
import { currentScope, state } from './recorder/state.ts'

export interface AttemptInfo {
  /** That of `withCorrelationId`, else the trace ID. */
  correlationId: string
  sequenceId: string
  /** From 1. */
  attempt: number
}

/**
 * Files every call that `work` makes under an ID of your own: a request, an order, a job.
 *
 * @example
 * await withCorrelationId('order-1042', () => placeOrder())
 */
export function withCorrelationId<T>(id: string | number, work: () => T): T {
  const outer = currentScope()
  // An absent header, passed on from JavaScript, must not file unrelated calls under "undefined".
  const correlationId = String(id ?? '') || outer.correlationId
  return state.scopes.run({ correlationId, attempt: outer.attempt, inbound: outer.inbound }, work)
}

/**
 * The running attempt, for log lines; undefined outside one.
 *
 * @example
 * logger.info({ ...currentAttempt() }, 'charging')
 */
export function currentAttempt(): AttemptInfo | undefined {
  const attempt = activeAttempt()
  if (!attempt) return undefined
  const { call } = attempt
  const correlationId = currentScope().correlationId ?? call.traceId
  return { correlationId, sequenceId: call.sequenceId, attempt: attempt.number }
}
