import { surprise } from '../../model/surprise.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { TimeSeries } from '../../model/time-series.ts'
import { type Share, toleratedShare, trialsOf } from './normal.ts'

/** From `first` up to, but without, `end`. */
export interface Slots {
  first: number
  end: number
}

/** A stretch in which one share of an edge's attempts stood above its normal. */
export interface Rise extends Slots {
  share: Share
  /** As it was when the rise began, or a long outage would become the normal. */
  normal: number
}

/** This long of ordinary traffic ends a rise, and so does this long of none. */
export const CALM_MS = 2 * MINUTE_MS
const SILENCE_MS = 30 * MINUTE_MS
/** Strengths that chance gives about once in a million times, and once in a thousand. */
export const CLEAR_STRENGTH = 14
const MILD_STRENGTH = 7

/** See `surprise`. The attempts of one call tend to fail together, so it is calls that count as evidence. */
export function strengthOf(counts: TimeSeries, { share, normal, first, end }: Rise): number {
  const attempts = counts.sum('attempts', first, end)
  const calls = Math.max(attempts - counts.sum('retries', first, end), 1)
  const expected = (normal + toleratedShare(normal)) / 2
  const unlikely = surprise(counts.sum(share, first, end), trialsOf(counts, share, first, end), expected)
  return unlikely * Math.min(calls / attempts, 1) || 0
}

export function findRises(counts: TimeSeries, share: Share, normalAt: (slot: number) => number): Rise[] {
  if (counts.sum(share) === 0) return []
  const found = excessesOf(counts, share, (slot) => toleratedShare(normalAt(slot)), counts.grid, CALM_MS)
  return found.map((slots) => ({ ...slots, share, normal: normalAt(slots.first) }))
}

/**
 * The same rise in finer steps. `within` is its coarse bounds with a step to spare. `isNew` says that the edge had no
 * such failures before, so that even a lone one at either end is part of it.
 */
export function narrowRise(fine: TimeSeries, rise: Rise, within: Slots, isNew: boolean): Rise {
  const { share, normal } = rise
  const tells = (first: number, end: number): boolean => strengthOf(fine, { ...rise, first, end }) >= MILD_STRENGTH
  const boundsOf = (parts: readonly Slots[], otherwise: Slots): Slots => ({
    first: parts[0]?.first ?? otherwise.first,
    end: parts.at(-1)?.end ?? otherwise.end,
  })
  const all = excessesOf(fine, share, () => toleratedShare(normal), within, CALM_MS)
  const telling = all.filter(({ first, end }) => tells(first, end))
  const loose = boundsOf(telling, boundsOf(all, within))

  const has = (slot: number): number => Number(fine.sum(share, slot, slot + 1) > 0)
  const lead = loose.first - has(loose.first - 1)
  if (isNew && fine.sum(share, within.first, lead) === 0)
    return { ...rise, first: lead, end: loose.end + has(loose.end) }

  // Stray failures just before or after an outage would blur its edges.
  const height = fine.sum(share, loose.first, loose.end) / trialsOf(fine, share, loose.first, loose.end)
  const cores = excessesOf(fine, share, () => (normal + height) / 2, loose, 0)
  const core = boundsOf(
    cores.filter(({ first, end }) => tells(first, end)),
    loose,
  )
  // An outage seldom begins or ends on a step's boundary, so the steps beside its core may hold a little of it.
  const spills = (slot: number): number => {
    const [hits, attempts] = [fine.sum(share, slot, slot + 1), trialsOf(fine, share, slot, slot + 1)]
    return Number(surprise(hits, attempts, toleratedShare(normal)) >= 3)
  }
  return {
    ...rise,
    first: tells(loose.first, core.first) ? loose.first : core.first - spills(core.first - 1),
    end: tells(core.end, loose.end) ? loose.end : core.end + spills(core.end),
  }
}

/** A cumulative sum of the excess over a level: each stretch runs from where the sum leaves zero to where it peaks. */
function excessesOf(
  counts: TimeSeries,
  share: Share,
  levelAt: (slot: number) => number,
  within: Slots,
  calmMs: number,
): Slots[] {
  const found: Slots[] = []
  for (let first = within.first; first < within.end; first++) {
    const hits = counts.sum(share, first, first + 1)
    const attempts = trialsOf(counts, share, first, first + 1)
    // Working out a level is the costly step, and most slots are below any.
    if (hits <= toleratedShare(0) * attempts) continue
    const level = levelAt(first)
    if (hits <= level * attempts) continue
    const end = peakAfter(counts, share, level, { first, end: within.end }, calmMs)
    found.push({ first, end })
    first = end - 1
  }
  return found
}

function peakAfter(counts: TimeSeries, share: Share, level: number, within: Slots, calmMs: number): number {
  const { stepMs } = counts.grid
  let [sum, peak, end, calm, silence] = [0, 0, within.first + 1, 0, 0]
  for (let slot = within.first; slot < within.end && silence <= SILENCE_MS; slot++) {
    const attempts = trialsOf(counts, share, slot, slot + 1)
    silence = counts.sum('attempts', slot, slot + 1) === 0 ? silence + stepMs : 0
    if (attempts === 0) continue
    const excess = counts.sum(share, slot, slot + 1) - level * attempts
    sum += excess
    calm = excess > 0 ? 0 : calm + stepMs
    if (sum > peak) [peak, end] = [sum, slot + 1]
    if (sum <= 0 || calm > calmMs) break
  }
  return end
}
