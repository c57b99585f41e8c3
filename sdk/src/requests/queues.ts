/**
 * A failure can lead to the same request without being retried: it frees a queue's slot for the next caller, or its loop
 * gives up and the loop's caller goes on. Either way it wakes code that has waited longer than a retry loop would have.
 */
import { counterOf } from '../recorder/layers.ts'
import type { Cause } from './causes.ts'
import type { FailedRequest } from './failures.ts'
import type { History } from './polls.ts'

/** Some queues yield to the event loop a few times between jobs, on timers of 1 ms. */
const MIN_BACKOFF_MS = 5

/** The URLs at which a queue has been seen to move on. The first failure of a run cannot show that by itself. */
const queued = new WeakSet<History>()

const isAtOnce = (cause: Cause | undefined): boolean => (cause?.pausedMs ?? 0) < MIN_BACKOFF_MS
const isFirstTry = (failure: FailedRequest): boolean => counterOf(failure.attempt).number === 1

/** Whether a request that repeats `failure`, with this cause, begins another call. */
export function isNextCall(failure: FailedRequest, cause: Cause | undefined, history: History): boolean {
  const isQueued = queued.has(history)
  // A first try may have waited its turn, and then its own loop is older code too. Behind a known queue, doubt prevails.
  if (cause?.outside?.includes(failure) && (isQueued || !isFirstTry(failure))) return true
  return isAtOnce(cause) && (isQueued || failure.wokeOlderCode)
}

/** Another call has followed `failure`. */
export function noteNextCall(failure: FailedRequest, cause: Cause | undefined, history: History): void {
  if (!isAtOnce(cause) || !(failure.wokeOlderCode || queued.has(history))) return
  if (isFirstTry(failure)) queued.add(history)
  // Or else whatever comes after the queue's last job could be taken for a retry of each one before it.
  failure.drop()
}
