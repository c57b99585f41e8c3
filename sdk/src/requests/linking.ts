/** Finds the failed request that a later one repeats, and makes the two one call. */
import type { Attempt, Call } from '../recorder/index.ts'
import { counterOf, markLayersAround, release } from '../recorder/layers.ts'
import { isJoinable } from '../recorder/outcome.ts'
import type { Cause } from './causes.ts'
import { type Description, type Doubt, FailedRequest, failuresUnder } from './failures.ts'
import { type History, isPoll } from './polls.ts'
import { isNextCall, isQueueRoute, noteLoop, noteNextCall } from './queues.ts'
import type { Route, Site } from './sites.ts'

/** How many failures under one key are looked at, so that a storm costs each request no more than that. */
const MAX_LOOKS = 64

/** The nearest library loop around a request, with the attempt that it is in. */
export function loopAttemptAround(attempt: Attempt): Attempt | undefined {
  const outer = attempt.call.enclosing
  return outer?.call.kind === 'client' ? loopAttemptAround(outer) : outer
}

/** What can tie a request to a failure when no cause does. `step` is 1 for the keys that the next attempt will have. */
export function keysOf(attempt: Attempt, { endpoint, head, whole, declared }: Description, step: 0 | 1): Keys {
  const { idempotencyKey } = attempt.call
  const number = (declared.attempt ?? 1) + step
  const loop = loopAttemptAround(attempt)
  return {
    id: declared.id && `id ${declared.id} ${endpoint}`,
    count: number > 1 && !declared.id ? `count ${number} ${whole ?? head}` : undefined,
    idempotency: idempotencyKey && `key ${head}`,
    loop: loop && whole && `loop ${loop.call.order} ${loop.number + step} ${whole}`,
  }
}

type Keys = Record<'id' | 'count' | 'idempotency' | 'loop', string | undefined>

function firstUnder(key: string | undefined, fits: (failure: FailedRequest) => boolean): FailedRequest | undefined {
  let looks = 0
  for (const failure of (key && failuresUnder(key)) || []) {
    if (fits(failure)) return failure
    if (++looks >= MAX_LOOKS) break
  }
  return undefined
}

/**
 * The attempt that would continue `previous`: the request's own, or that of the client which sent it. There is none
 * where a library already counts the request as one of its tries.
 */
function successorOf(previous: Attempt, request: Attempt): Attempt | undefined {
  const outer = request.mergedInto ?? request.heldBy
  if (!outer || outer === previous.call.enclosing) return request.concluded ? undefined : request
  const attempt = outer.call.kind === 'client' ? outer : request
  if (attempt.concluded || attempt.number > 1) return undefined
  const loop = attempt.heldBy
  // A loop stands for its own first request, even one that has failed elsewhere before.
  return !loop || loop.call === previous.call.enclosing?.call ? attempt : undefined
}

function join(failure: FailedRequest, request: Attempt, isDeclared: boolean): void {
  failure.resolveDoubt()
  const previous = counterOf(failure.attempt)
  const next = successorOf(previous, request) as Attempt
  const inferred = !isDeclared || (previous.number > 1 && previous.call.inferred)
  for (const call of [previous.call, next.call] as Call[]) {
    call.inferred = inferred
    // A client's own limit says nothing of the loop around it.
    if (inferred) call.maxAttempts = undefined
  }
  next.call.join(previous.call)
  next.number = previous.number + 1
  next.backoffMs = Math.max(0, next.startedAt - (previous.endedAt ?? next.startedAt))
  if (next.call.enclosing === previous.call.enclosing) markLayersAround(next.call)
  if (failure.cutOff) previous.failure = { ...previous.failure, errorClass: 'timeout', errorType: 'TimeoutError' }
  previous.call.handedOver = true
  release(previous)
  release(next)
  failure.drop()
}

export interface Arrival {
  attempt: Attempt
  description: Description
  cause: Cause | undefined
  route: Route
  history: History
  /** Of its body. */
  checksum: number | undefined
}

/** What a request turned out to be: a retry, the next round of a poll, or the next call. */
export interface Link {
  previous?: FailedRequest
  /** The failure of the same request that led to it, in its own call or not. */
  follows?: FailedRequest
  retrySite?: Site
  doubt?: Doubt
  polledEveryMs?: number
}

/** Makes a request the next attempt of the failed one that it repeats, if there is one. */
export function continueCall({ attempt, description, cause, route, history, checksum }: Arrival): Link | undefined {
  const isOpen = ({ live, failedAt, attempt: failed }: FailedRequest): boolean => {
    const previous = counterOf(failed)
    const isFree = live && failedAt <= attempt.startedAt && previous.call.ended && isJoinable(previous)
    return isFree && successorOf(previous, attempt) !== undefined
  }
  const isSameCaller = (failure: FailedRequest): boolean =>
    isOpen(failure) &&
    failure.attempt.inbound === attempt.inbound &&
    failure.attempt.correlationId === attempt.correlationId
  const { whole, declared } = description
  const keys = keysOf(attempt, description, 0)
  const leads = (cause?.leads ?? []).filter((lead) => lead instanceof FailedRequest)

  const counted = keys.count === undefined ? undefined : failuresUnder(keys.count)
  const named =
    firstUnder(keys.id, isOpen) ??
    leads.find((lead) => counted?.has(lead) && isOpen(lead)) ??
    firstUnder(keys.count, isSameCaller) ??
    firstUnder(keys.count, isOpen) ??
    firstUnder(keys.idempotency, isSameCaller)
  if (named) {
    join(named, attempt, true)
    return { previous: named }
  }

  // A client that has counted its own retries and starts from one again has begun a new call.
  const isTwin = (failure: FailedRequest): boolean =>
    failure.description.whole === whole &&
    (failure.description.declared.attempt ?? 1) === 1 &&
    !(declared.id && failure.description.declared.id !== declared.id && isDeclaredRetry(failure)) &&
    isSameCaller(failure)
  if (whole === undefined) return undefined
  const rerun = firstUnder(keys.loop, isTwin)
  if (rerun) {
    join(rerun, attempt, false)
    return { previous: rerun, follows: rerun }
  }
  const twin = leads.find((lead) => isTwin(lead) && !isNextCall(lead, cause, route, history))
  if (!twin) {
    const follows = leads.find(isTwin)
    if (follows) noteNextCall(follows, route, history)
    return { follows }
  }
  noteLoop(twin, route, history)
  twin.resolveDoubt()
  // A backoff that is made of an interval, as in RxJS, has cleared it by now.
  const isTick = cause?.interval?._destroyed === false
  const repeat = {
    ...route,
    startedAt: twin.attempt.startedAt,
    measuredMs: attempt.startedAt - twin.failedAt,
    checksum: whole === description.head ? undefined : checksum,
  }
  if (isTick || twin.polledEveryMs === route.pausedMs || (twin.isFirstTry && isPoll(history, repeat))) {
    twin.drop()
    return { polledEveryMs: route.pausedMs }
  }
  const link = { previous: twin, follows: twin, retrySite: route.site }
  if (!twin.isFirstTry || loopAttemptAround(attempt)) {
    join(twin, attempt, false)
    return link
  }
  // A loop and a queue's caller have both waited for a first try since it began, so its failure cannot tell them apart.
  const resolve = (): void => {
    twin.isClaimed = false
    if (isOpen(twin) && !isQueueRoute(history, route)) join(twin, attempt, false)
    else twin.drop()
  }
  twin.isClaimed = true
  return { ...link, doubt: { resolve } }
}

const isDeclaredRetry = ({ attempt }: FailedRequest): boolean => attempt.number > 1 && !attempt.call.inferred
