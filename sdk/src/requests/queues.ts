/**
 * A failure can lead to the same request without being retried: it frees a queue's slot for the next caller, or its loop
 * gives up and the loop's caller goes on. Either way its call has ended. That shows in the code that it wakes, which has
 * waited longer than a retry loop would have, or in a stack that enters the loop from outside.
 */
import { real } from '../real.ts'
import type { Cause } from './causes.ts'
import type { FailedRequest } from './failures.ts'
import type { History } from './polls.ts'
import type { Route } from './sites.ts'

/** Some queues yield to the event loop a few times between jobs, on timers of 1 ms. */
const MIN_BACKOFF_MS = 5
const REMEMBER_MS = 60_000

/** For each URL, how a queue was last seen to move on. The first failure of a run cannot show that by itself. */
const queues = new WeakMap<History, Route & { seenAt: number }>()

const isAtOnce = ({ pausedMs }: Route): boolean => pausedMs < MIN_BACKOFF_MS

export function isQueueRoute(history: History, route: Route): boolean {
  const known = queues.get(history)
  if (!known || real.now() - known.seenAt > REMEMBER_MS || known.site?.id !== route.site?.id) return false
  const [shorter, longer] = [Math.min(known.pausedMs, route.pausedMs), Math.max(known.pausedMs, route.pausedMs)]
  return longer <= 2 * shorter + MIN_BACKOFF_MS
}

/** In a loop of callbacks, a timer calls each retry. A longer stack than that has come through the loop's entry. */
function entersLoop({ retrySite }: FailedRequest, { site }: Route): boolean {
  return retrySite?.isInTimer === true && site !== undefined && site.depth > retrySite.depth
}

/** Whether a request that repeats `failure` begins another call. */
export function isNextCall(failure: FailedRequest, cause: Cause | undefined, route: Route, history: History): boolean {
  if (!failure.follows) return failure.isFirstTry && isQueueRoute(history, route)
  if (cause?.outside?.includes(failure) || entersLoop(failure, route)) return true
  // Where a loop puts each try in a queue, the older code is the next job, which sends a request of its own.
  return failure.wokeOlderCode && (isAtOnce(route) || !failure.ledToRequest)
}

/** Another call has followed `failure`. */
export function noteNextCall(failure: FailedRequest, route: Route, history: History): void {
  if (failure.wokeOlderCode && failure.isFirstTry) queues.set(history, { ...route, seenAt: real.now() })
  // Or else whatever comes after the queue's last job could be taken for a retry of each one before it.
  if (failure.wokeOlderCode || !failure.follows || entersLoop(failure, route)) failure.drop()
}

/** A failure has been repeated, and no waiting caller was told of it. So what goes by this route is a loop after all. */
export function noteLoop(failure: FailedRequest, route: Route, history: History): void {
  if (failure.follows && !failure.wokeOlderCode && isQueueRoute(history, route)) queues.delete(history)
}
