import type { PartialAttempt } from '../../../store/test/open.ts'
import { times, UNAVAILABLE } from './traffic.ts'

/** Requests in which each of three outer attempts lasts a second, while the inner service makes three of its own. */
export const forwardedRequests =
  (from: number) =>
  (
    environment: string,
    dependency: string,
    inner: string,
    idOf = (id: string) => id,
    requests = 6,
  ): PartialAttempt[] => {
    const layer = (fields: PartialAttempt, began: number, stepMs: number) =>
      times(3, (at) => ({
        ...fields,
        ...UNAVAILABLE,
        environment,
        attempt: at + 1,
        outcome: at < 2 ? 'retry' : 'gave_up',
        time: began + at * stepMs,
        durationUs: stepMs * 500,
      }))
    return times(requests, (request) => {
      const correlationId = `${environment}-${request}`
      const outer = { service: 'storefront', dependency, library: 'axios-retry', libraryVersion: '4.5.0' }
      return layer({ ...outer, correlationId, sequenceId: `${request}` }, from + request * 100, 2000).flatMap(
        (attempt, at) => [
          attempt,
          ...layer(
            { service: inner, correlationId: idOf(correlationId), sequenceId: `${request * 3 + at}` },
            Number(attempt.time) + 5,
            200,
          ),
        ],
      )
    })
  }
