/**
 * Settles who counts a request. A loop, a client and the wire may each see the same one, as attempts inside one
 * another. The inner attempt is held as a part of the outer, which on ending stands for one of its parts and lets the
 * rest count by themselves. Once an inner call retries, it counts its requests, and the outer is a layer around it.
 */
import { OUTER_SUFFIX } from '../attributes.ts'
import { shared } from '../shared.ts'
import type { Attempt, Call } from './types.ts'

const MAX_PARTS = 16
const MAX_REACHED = 1000

/** Dependencies whose client has been seen to send a request. With any other, the transport may be one we cannot see. */
const reached = shared('reached', () => new Set<string | undefined>())

function mayStandFor(outer: Call, inner: Call): boolean {
  if (!outer.recording || outer.innerDependency !== undefined || inner.continues) return false
  if (inner.kind === 'request') return true
  // Names that the application chose keep their series.
  return (outer.unnamed || outer.kind === 'client') && (inner.kind === 'client' || inner.placeholder)
}

/** Lets an attempt count by itself. */
export function release(part: Attempt): void {
  const parts = part.heldBy?.parts
  const at = parts?.indexOf(part) ?? -1
  if (at >= 0) parts?.splice(at, 1)
  part.heldBy = undefined
  part.decide()
}

export function dropParts(attempt: Attempt): void {
  const { parts } = attempt
  attempt.parts = undefined
  if (parts) for (const part of parts) release(part)
}

/** The attempt, or the part of it, that knows where its request went. */
function sourceOf(attempt: Attempt): Attempt | undefined {
  if (attempt.request) return attempt
  const inner = attempt.parts?.findLast(sourceOf)
  return inner && (attempt.call.unnamed ? sourceOf(inner) : attempt)
}

function markLayer(outer: Call, inner: Call): void {
  if (outer.innerDependency !== undefined) return
  outer.innerDependency = inner.innerDependency ?? inner.dependency
  if (outer.placeholder) outer.operation = inner.operation
}

/** `inner` has retried a request, so the attempts around it stand for none of theirs. */
export function markLayersAround(inner: Call): void {
  for (let outer = inner.enclosing; outer?.running; outer = outer.call.enclosing) markLayer(outer.call, inner)
}

/** Takes note of an attempt that has just begun. */
export function enterLayer(attempt: Attempt, previous: Attempt | undefined): void {
  const outer = attempt.call.enclosing
  if (!outer?.running) return
  if (previous) {
    if (previous.heldBy) release(previous)
    if (previous.request || attempt.call.innerDependency) markLayersAround(attempt.call)
  } else if (mayStandFor(outer.call, attempt.call)) {
    outer.parts ??= []
    const { parts } = outer
    if (parts.length >= MAX_PARTS)
      release(parts.find((part) => !part.running && !part.failure) ?? (parts[0] as Attempt))
    parts.push(attempt)
    attempt.heldBy = outer
  }
}

/** How well a part explains the way that its attempt ended. */
function fitOf({ failure, call }: Attempt, part: Attempt): number {
  const source = sourceOf(part)
  const isUnanswered = part.running && part.statusCode === undefined
  if (!source || (isUnanswered && !failure)) return 0
  const isNamesake = source.call.dependency === call.dependency
  const likeness = Number(isNamesake) + Number(isNamesake && source.call.operation === call.operation)
  if (!failure) return (part.failure ? 1 : 4) + likeness
  if (!part.failure) return (part.running ? 4 : 1) + likeness
  return (part.failure.statusCode === failure.statusCode ? 10 : 7) + likeness
}

function standFor(attempt: Attempt, part: Attempt): void {
  const { call } = attempt
  const inner = (sourceOf(part) ?? part).call
  if (call.unnamed) call.dependency = inner.dependency
  if (call.placeholder) {
    call.operation = inner.operation
    call.idempotent = inner.idempotent
    call.idempotencyKey = inner.idempotencyKey
  }
  if (call.kind === 'loop' || call.url === undefined) call.url = inner.url
  if (call.kind === 'client' && reached.size < MAX_REACHED) reached.add(call.dependency)
  attempt.request = part.request
  attempt.reported = part.reported
  attempt.statusCode ??= part.statusCode
  part.mergedInto = attempt
  part.conclude(undefined)

  const status = part.failure ? undefined : part.statusCode
  if (call.kind === 'client' && attempt.failure && status !== undefined && status >= 300) {
    // Some clients throw on a 304 or a redirect, though the dependency did as it should.
    attempt.failure = undefined
    call.succeeded = true
  } else if (!attempt.failure && part.failure && part.failure.errorClass !== 'permanent') {
    if (call.kind === 'client' || call.placeholder) overrule(attempt, part)
  }
}

function overrule(attempt: Attempt, failed: Attempt): void {
  attempt.failure = failed.failure
  attempt.overruled = true
}

/** Chooses the request that an attempt which has just ended stands for. */
export function mergeParts(attempt: Attempt): void {
  const { call } = attempt
  let best: Attempt | undefined
  let bestFit = 1
  for (const part of call.innerDependency === undefined ? (attempt.parts ?? []) : []) {
    const fit = fitOf(attempt, part)
    if (fit < bestFit) continue
    best = part
    bestFit = fit
  }
  if (!best && call.unnamed && attempt.countedInside) markLayer(call, attempt.countedInside)
  if (best) standFor(attempt, best)
  else if (call.innerDependency !== undefined) {
    const wouldCountTwice = call.kind === 'client' && call.dependency === call.innerDependency
    if (call.unnamed || wouldCountTwice) call.dependency = call.innerDependency + OUTER_SUFFIX
  } else if (call.kind === 'client' && !attempt.failure && attempt.number === 1 && reached.has(call.dependency)) {
    // A cache answered.
    attempt.conclude(undefined)
  }
  dropParts(attempt)
}

/** The attempt that counts this one. */
export const counterOf = (attempt: Attempt): Attempt => (attempt.mergedInto ? counterOf(attempt.mergedInto) : attempt)

/** Tells the layers around an attempt how it ended. */
export function passOnEnding(attempt: Attempt): void {
  const { call, failure, request } = attempt
  for (let outer = call.enclosing; outer; outer = outer.call.enclosing) {
    if (failure) outer.call.enclosesFailure = true
    if (request === attempt && (failure || attempt.number > 1)) outer.innerFailure = failure
  }
  if (attempt.mergedInto) {
    const counter = counterOf(attempt)
    counter.request = request ?? counter.request
    // The body broke after the caller had been given the response.
    if (failure && !counter.failure && !counter.concluded) overrule(counter, attempt)
    counter.decide()
  } else if (attempt.heldBy && !request) release(attempt)
  else if (request && !attempt.heldBy && call.enclosing) call.enclosing.countedInside = call
}
