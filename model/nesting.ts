import { groupBy } from './lists.ts'
import type { Series } from './series.ts'
import type { Targets } from './targets.ts'

/** In epoch milliseconds. */
export interface Extent {
  start: number
  end: number
}

/** What nesting needs to know of a call. */
export interface TimedCall extends Omit<Series, 'operation'> {
  /** Its correlation and trace IDs. */
  requestIds: readonly string[]
  /** Whether it names the call around it. Nothing is then inferred for it, but it may enclose others. */
  hasParent: boolean
  attempts: readonly Extent[]
}

/** How far two machines' clocks may disagree. */
export const CLOCK_SKEW_MS = 2000
/** Of the attempts that start before an inner call, how many of the latest are tried. One ID may have thousands. */
const MAX_TRIED = 64

interface Outer<Call> extends Extent {
  call: Call
  /** False where only a Host header says that the inner service answers there. */
  matched: boolean
}

/**
 * Finds the calls that another service made while it answered one of these: they share a request ID, the outer call's
 * dependency is the inner call's service, and the inner call starts during an outer attempt. The answer maps each such
 * call to the one around it, and has no circle.
 */
export function nestCalls<Call>(
  calls: readonly Call[],
  timedOf: (call: Call) => TimedCall,
  targets: Pick<Targets, 'of' | 'claimant'>,
): Map<Call, Call> {
  const timed = calls.map((call) => ({ call, ...timedOf(call) }))
  const keysOf = ({ environment, requestIds }: TimedCall, service: string): string[] =>
    [...new Set(requestIds)].filter(Boolean).map((id) => JSON.stringify([environment, service, id]))

  const sent = timed.flatMap((outer) => {
    const target = targets.of(outer)
    const service = target ?? targets.claimant(outer)
    if (service === null || service === outer.service) return []
    return keysOf(outer, service).flatMap((key) =>
      outer.attempts.map(({ start, end }) => ({ key, start, end, call: outer.call, matched: target !== null })),
    )
  })
  const received = groupBy(
    sent.sort((a, b) => a.start - b.start),
    ({ key }) => key,
  )

  const pairs = timed.flatMap((inner) => {
    if (inner.hasParent || inner.attempts.length === 0) return []
    const extent = extentOfAll(inner.attempts)
    return keysOf(inner, inner.service)
      .flatMap((key) => startingNear(received.get(key) ?? [], extent.start))
      .map((outer) => ({ inner: inner.call, outer, misfit: misfitOf(outer, extent) }))
      .filter(({ misfit }) => misfit < Infinity)
      .sort((a, b) => a.misfit - b.misfit || b.outer.start - a.outer.start)
      .slice(0, 2)
  })

  // The best fits come first, so that where services call each other, it is the poor fit that would close a circle.
  const parents = new Map<Call, Call>()
  for (const { inner, outer } of pairs.sort((a, b) => a.misfit - b.misfit)) {
    let above: Call | undefined = outer.call
    while (above !== undefined && above !== inner) above = parents.get(above)
    if (above === undefined && !parents.has(inner)) parents.set(inner, outer.call)
  }
  return parents
}

export function extentOfAll(extents: readonly Extent[]): Extent {
  return extents.reduce((all, { start, end }) => ({ start: Math.min(all.start, start), end: Math.max(all.end, end) }), {
    start: Infinity,
    end: -Infinity,
  })
}

/** 0 for an attempt that holds the whole inner call, and Infinity for one that cannot have caused it. */
function misfitOf(outer: Outer<unknown>, inner: Extent): number {
  const apart = Math.max(outer.start - inner.start, inner.start - outer.end, 0)
  const overrun = Math.max(inner.end - outer.end, 0)
  if (!outer.matched) return apart + overrun <= 1 ? 0 : Infinity
  // An inner call may well outlast a caller that has timed out, so that counts for less than any gap.
  return apart > CLOCK_SKEW_MS ? Infinity : apart + overrun / (overrun + 1000)
}

/** From a list in order of start: the latest to start by `time`, and the next few. */
function startingNear<Item extends Extent>(sorted: readonly Item[], time: number): Item[] {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if ((sorted[middle]?.start ?? 0) <= time) low = middle + 1
    else high = middle
  }
  return sorted.slice(Math.max(0, low - MAX_TRIED), low + 2)
}
