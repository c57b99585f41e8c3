/**
 * Follows which failures led to the code that is running. Async context cannot say: it flows from a call to its
 * continuation, whereas a cause flows from what settled a promise. The hooks are on only while a failure awaits a retry.
 */
import {
  AsyncResource,
  createHook,
  executionAsyncId,
  executionAsyncResource,
  type HookCallbacks,
} from 'node:async_hooks'
import { types } from 'node:util'
import { promiseHooks } from 'node:v8'
import { hiddenSlot } from './hidden.ts'

/** The fields of Node's timers that say whether and when one will fire. */
export interface Timer extends NodeJS.Timeout {
  _idleTimeout: number
  _repeat: number | null
  _destroyed: boolean
}

/** A failed request that may yet be sent again. */
export interface Lead {
  readonly live: boolean
  /** The failure of the same request that led to this one's, if any. */
  readonly follows: Lead | undefined
  /** When it arrived, on the clock that orders promises. */
  tick: number
  /** It woke code that had been waiting since before the failure that it follows. */
  wokeOlderCode: boolean
  /** A request was sent in the callback in which it arrived. */
  ledToRequest: boolean
  /** The longest pause that has run out since, with no other failure between. */
  sleptMs: number
  /** Code that the failure led to has set a timer. */
  noteTimer(timer: Timer): void
  /** Such code has run. */
  noteActivity(): void
}

export interface Cause {
  /** Latest first. */
  readonly leads: readonly Lead[]
  /** What the timers since the latest failure were set to, in all. */
  readonly pausedMs: number
  /** The latest of them, if it repeats. */
  readonly interval?: Timer | undefined
  /** Nothing is known of what came before its request, so it may come of any failure. */
  readonly isUntraced?: boolean
  /** Those of its leads that got here only by waking older code, which is outside any loop that retries them. */
  readonly outside?: readonly Lead[] | undefined
}

export const UNKNOWN_CAUSE: Cause = { leads: [], pausedMs: 0, isUntraced: true }

/** How many failures back a request looks for its twin. */
const MAX_DEPTH = 8
/** How many failures that arrive in one callback are kept apart from those of the next. */
const MAX_BATCH = 512
/** These outlive the code that opened them, and serve other callers later. */
const SHARED_RESOURCE = /^(PROMISE$|TCP|TLS|PIPE|HTTP|UDP|JSSTREAM|WORKER|MESSAGEPORT|SIGNAL)/

interface PromiseNote {
  /** Zero for a promise from before the hooks were on. */
  madeAt: number
  madeBy: Cause | undefined
  parent: object | undefined
  settledAt: number
  settledBy: Cause | undefined
}

const resourceCauses = hiddenSlot<Cause | undefined>()
const promiseNotes = hiddenSlot<PromiseNote>()
let ticks = 0
let current: Cause | undefined
/** The cause of the event loop's present callback, and so of older promises that go on after it. */
let ambient: Cause | undefined
/** The failures that have arrived in that callback. */
let batch: Lead[] | undefined
/** The requests that have gone well in it. */
const served = new Set<object>()
/** What that callback's timer was set to, if it is that of a timer which fires once. */
let sleptMs: number | undefined
let isInPromise = false
/** A promise from before the hooks has settled in this callback. What awaited it goes on with no hook to say so. */
let mayResumeUnseen = false
let stopHooks: (() => void) | undefined

const isLive = (lead: Lead): boolean => lead.live

/** Code has a cause of its own and is woken by another. The waker counts if it comes of the same failure. */
function choose(own: Cause | undefined, waker: Cause | undefined): Cause | undefined {
  const lead = own?.leads.find(isLive)
  return !lead || waker?.isUntraced || waker?.leads.includes(lead) ? waker : own
}

/**
 * A retry loop waits anew for each try. Code that has waited since before the previous failure is therefore not the
 * loop, but whoever called it, or the next in a queue. `own` is the cause under which it began to wait.
 */
const isOlder = (own: Cause | undefined, lead: Lead): boolean =>
  lead.follows !== undefined && !own?.leads.includes(lead) && !own?.leads.includes(lead.follows)

function noteWaking(waitingSince: number, waker: Cause | undefined): void {
  const lead = waker?.leads[0]
  // Of several answers in one callback, any may have woken it.
  if (lead?.follows && served.size === 0 && waitingSince < lead.follows.tick) lead.wokeOlderCode = true
}

/** The cause that waiting code goes on with, marked with the failures whose loops it is outside of. */
function resume(own: Cause | undefined, cause: Cause | undefined): Cause | undefined {
  if (!cause || cause === own) return cause
  let outside: Lead[] | undefined
  // This runs for every promise, and a batch can be long.
  for (let at = 0; at < MAX_DEPTH; at++) {
    const lead = cause.leads[at]
    if (!lead?.follows) continue
    if (isOlder(own, lead) || (own?.leads.includes(lead) ? own : cause).outside?.includes(lead)) {
      outside ??= []
      outside.push(lead)
    }
  }
  return outside || cause.outside ? { ...cause, outside } : cause
}

function noteResource(_id: number, type: string, _trigger: number, resource: object): void {
  if (!current || SHARED_RESOURCE.test(type)) return
  resourceCauses.set(resource, type === 'Timeout' ? afterTimer(current, resource as Timer) : current)
}

function afterTimer(cause: Cause, timer: Timer): Cause {
  for (const lead of cause.leads) lead.noteTimer(timer)
  return { ...cause, pausedMs: cause.pausedMs + timer._idleTimeout, interval: timer._repeat ? timer : undefined }
}

function enterResource(): void {
  const resource = executionAsyncResource()
  if (types.isPromise(resource)) return
  const cause = resourceCauses.get(resource)
  // These run inside another callback: a tick, a microtask, a bound function, the parser of a response.
  if (resource.constructor === Object) current = cause ?? ambient
  else if (resource instanceof AsyncResource) current = choose(cause, current)
  else if (resource.constructor?.name !== 'HTTPClientAsyncResource') {
    current = ambient = cause
    batch = undefined
    isInPromise = mayResumeUnseen = false
    sleptMs = (resource as Timer)._repeat ? undefined : (resource as Timer)._idleTimeout
    if (served.size > 0) served.clear()
    // Only an interval's first round can be a backoff.
    if (cause?.interval === resource) resourceCauses.set(resource, undefined)
    if (cause) for (const lead of cause.leads) lead.noteActivity()
    if (cause?.leads[0]) cause.leads[0].sleptMs = Math.max(cause.leads[0].sleptMs, cause.pausedMs)
  }
}

/** No hook announces a finalizer, such as the one that cancels unread bodies. It would take on the last callback's cause. */
function forgetLastCallback(): void {
  if (!isInPromise && !mayResumeUnseen && executionAsyncId() === 0) current = ambient = batch = undefined
}

function notePromise(promise: object, parent: object | undefined): void {
  forgetLastCallback()
  promiseNotes.set(promise, { madeAt: ++ticks, madeBy: current, parent, settledAt: 0, settledBy: undefined })
}

function noteSettled(promise: object): void {
  forgetLastCallback()
  const note = promiseNotes.get(promise)
  if (!note?.madeAt) mayResumeUnseen = true
  if (note) {
    note.settledAt = ++ticks
    note.settledBy = current
  } else if (current) {
    promiseNotes.set(promise, {
      madeAt: 0,
      madeBy: undefined,
      parent: undefined,
      settledAt: ++ticks,
      settledBy: current,
    })
  }
}

function leavePromise(): void {
  isInPromise = false
}

function enterPromise(promise: object): void {
  isInPromise = true
  const note = promiseNotes.get(promise)
  if (!note?.madeAt) {
    noteWaking(0, ambient)
    current = resume(undefined, ambient)
    return
  }
  // A promise that was resolved with another runs once more, with no parent.
  const awaited = note.settledAt > 0 ? note : note.parent && promiseNotes.get(note.parent)
  note.parent = undefined
  // What had settled before it was awaited, such as a cached result, woke nobody.
  const wasWaitedFor = awaited !== undefined && awaited.settledAt > note.madeAt
  if (wasWaitedFor) noteWaking(note.madeAt, awaited.settledBy)
  current = wasWaitedFor ? choose(note.madeBy, awaited.settledBy) : note.madeBy
  // Web streams pass errors on in ways that show no parent.
  if (batch && served.size === 0) current = choose(current, ambient)
  note.madeBy = current = resume(note.madeBy, current)
  // A pooled connection has no cause, so older promises that this one goes on to settle would have none.
  ambient ??= current
}

export function startTracking(): void {
  if (stopHooks) return
  mayResumeUnseen = true
  // Newer Nodes then skip their own bookkeeping for promises.
  const hook = createHook({ init: noteResource, before: enterResource, trackPromises: false } as HookCallbacks).enable()
  const stopPromiseHooks = promiseHooks.createHook({
    init: notePromise,
    settled: noteSettled,
    before: enterPromise,
    after: leavePromise,
  })
  stopHooks = () => {
    hook.disable()
    stopPromiseHooks()
  }
}

export function stopTracking(): void {
  stopHooks?.()
  served.clear()
  stopHooks = current = ambient = batch = sleptMs = undefined
}

export const currentCause = (): Cause | undefined => (current?.leads.some(isLive) ? current : undefined)

export function noteRequest(): void {
  if (batch?.[0]) batch[0].ledToRequest = true
}

export const isTracking = (): boolean => stopHooks !== undefined

export const lastSleepMs = (): number | undefined => sleptMs

/** The cause of what follows a failure, given the cause of the request that failed. */
export function causeAfter(lead: Lead, earlier: Cause | undefined): Cause {
  lead.tick = ++ticks
  const leads = [lead, ...(earlier?.leads.filter(isLive).slice(0, MAX_DEPTH - 1) ?? [])]
  return { leads, pausedMs: 0, isUntraced: earlier === UNKNOWN_CAUSE, outside: earlier?.outside }
}

/** Something has arrived for `request`, so what runs next in this callback comes of `cause`. */
export function enterCause(cause: Cause | undefined, request: object): void {
  if (!stopHooks) return
  current = cause
  served.delete(request)
  if (!cause?.leads.some(isLive)) served.add(request)
  else if (!batch) {
    batch = [...cause.leads]
    ambient = { ...cause, leads: batch }
  } else if (batch.length < MAX_BATCH) {
    for (const lead of cause.leads) if (!batch.includes(lead)) batch.push(lead)
  }
}

/** Runs the SDK's own work, which no failure of the application's is the cause of. */
export function withoutCause<T>(work: () => T): T {
  const outer = current
  current = undefined
  try {
    return work()
  } finally {
    current = outer
  }
}
