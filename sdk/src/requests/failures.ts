/** Failed requests that may yet be sent again, and when each is given up on. */
import { real } from '../real.ts'
import type { Attempt, Call } from '../recorder/index.ts'
import { counterOf } from '../recorder/layers.ts'
import { isJoinable } from '../recorder/outcome.ts'
import { type Lead, startTracking, stopTracking, type Timer, withoutCause } from './causes.ts'
import type { Declared } from './declared.ts'
import type { Likeness } from './sameness.ts'
import type { Site } from './sites.ts'

/** Work that cannot be watched, such as a query on a pooled connection, gets this long to lead to a retry. */
const GRACE_MS = 2000
const MAX_WAIT_MS = 10 * 60_000
/** Code that has done this much since a failure has moved on from it. */
const MAX_TIMERS = 32
const MAX_REQUESTS = 8
const MAX_ACTIVE_MS = 30_000
const MAX_FAILURES = 20_000
const CHECK_INTERVAL_MS = 200
/** A failure is counted within a second, so it can stay in doubt for no more checks than these. */
const MAX_CHECKS_IN_DOUBT = 3

export interface Description extends Likeness {
  endpoint: string
  declared: Declared
}

/** A request that may be a first retry, or a queue's next job. What follows its own failure tells which. */
export interface Doubt {
  /** Joins it to the call before it, unless a queue has shown itself by now. */
  resolve(): void
  /** Identifies the request that has followed it, without waiting for that one's answer. */
  identifySequel?: () => void
}

/** Oldest first. */
const failures = new Set<FailedRequest>()
/** By their endpoints, and by each other thing that may tie a later request to them. */
const index = new Map<string, Set<FailedRequest>>()
let checking: NodeJS.Timeout | undefined

export class FailedRequest implements Lead {
  readonly attempt: Attempt
  readonly description: Description
  readonly failedAt = real.now()
  follows: Lead | undefined = undefined
  tick = 0
  sleptMs = 0
  wokeOlderCode = false
  ledToRequest = false
  /** A timer cancelled it, which was a timeout if it is then sent again. */
  cutOff = false
  /** The code that sent it, if it was inferred to be a retry. */
  retrySite: Site | undefined = undefined
  /** A request in doubt may be its retry, so no other is. */
  isClaimed = false
  doubt: Doubt | undefined = undefined
  checksInDoubt = 0
  /** The pause of the poll that it is a round of. */
  polledEveryMs: number | undefined = undefined
  /** Called when it is given up on. */
  onUnretried: (() => void) | undefined = undefined
  private readonly keys: string[]
  /** The library's loop around it, which may run it again for another request's failure. */
  private readonly loop: Call | undefined
  private timers: Timer[] = []
  private requests = 0
  private requestsInFlight = 0
  private activeAt = this.failedAt
  private dropped = false

  constructor(attempt: Attempt, description: Description, keys: string[], loop: Call | undefined) {
    this.attempt = attempt
    this.description = description
    this.keys = [description.endpoint, ...keys]
    this.loop = loop
    attempt.mayBeRetried = true
    failures.add(this)
    for (const key of this.keys) index.set(key, (index.get(key) ?? new Set()).add(this))
    if (failures.size > MAX_FAILURES) failures.values().next().value?.drop()
    checking ??= withoutCause(() => real.detached(() => real.setInterval(check, CHECK_INTERVAL_MS).unref()))
    startTracking()
  }

  get live(): boolean {
    return !this.dropped && !this.isClaimed && !counterOf(this.attempt).concluded
  }

  get isFirstTry(): boolean {
    return counterOf(this.attempt).number === 1
  }

  resolveDoubt(): void {
    const { doubt, attempt } = this
    if (!doubt) return
    this.doubt = undefined
    doubt.resolve()
    attempt.isInDoubt = false
    counterOf(attempt).decide()
  }

  noteTimer(timer: Timer): void {
    if (this.dropped || this.timers.length >= MAX_TIMERS || timer._idleTimeout > MAX_WAIT_MS) return
    if (real.now() - this.failedAt < MAX_ACTIVE_MS) this.timers.push(timer)
  }

  noteActivity(): void {
    const now = real.now()
    if (now - this.failedAt < MAX_ACTIVE_MS && this.timers.length < MAX_TIMERS) this.activeAt = now
  }

  /** A request that this failure led to has begun. Returns whether it is waited for, until `requestAnswered`. */
  requestBegun(): boolean {
    if (this.requests++ >= MAX_REQUESTS) return false
    this.requestsInFlight++
    return true
  }

  requestAnswered(): void {
    this.requestsInFlight--
    this.activeAt = real.now()
  }

  /** Whether nothing that the failure led to is pending, or has been for `graceMs`. */
  isOver(now: number, graceMs: number): boolean {
    const counter = counterOf(this.attempt)
    if (!this.live || !isJoinable(counter) || now - this.failedAt > MAX_WAIT_MS) return true
    // Timers that would not keep the process alive are those of sockets and deadlines.
    const isPending = (timer: Timer): boolean =>
      !timer._destroyed && timer.hasRef() && !(timer._repeat && now - this.failedAt > timer._repeat + GRACE_MS)
    const isBusy = this.requestsInFlight > 0 || this.timers.some(isPending)
    if (isBusy) this.activeAt = now
    return !isBusy && this.loop?.ended !== false && now - this.activeAt >= graceMs
  }

  /** Stops waiting for a retry. Unless it has one by now, its call has failed. */
  drop(): void {
    this.resolveDoubt()
    if (this.dropped) return
    this.dropped = true
    this.timers = []
    this.follows = undefined
    failures.delete(this)
    for (const key of this.keys) if (index.get(key)?.delete(this) && index.get(key)?.size === 0) index.delete(key)
    this.attempt.mayBeRetried = false
    const counter = counterOf(this.attempt)
    if (!counter.concluded) this.onUnretried?.()
    counter.decide()
  }
}

export const failuresUnder = (key: string): Set<FailedRequest> | undefined => index.get(key)

export const anyFailures = (): boolean => failures.size > 0

/** Gives up on the failures that are over, and stops tracking causes once none is left. */
export function check(graceMs = GRACE_MS): void {
  const now = real.now()
  for (const failure of failures) {
    if (!failure.doubt || (graceMs > 0 && ++failure.checksInDoubt < MAX_CHECKS_IN_DOUBT)) continue
    failure.doubt.identifySequel?.()
    failure.resolveDoubt()
  }
  for (const failure of failures) if (!failure.isClaimed && failure.isOver(now, graceMs)) failure.drop()
  if (failures.size > 0) return
  real.clearInterval(checking)
  checking = undefined
  stopTracking()
}

export function dropAllFailures(): void {
  check(0)
  for (const failure of failures) failure.drop()
  check()
}
