import type { Range } from '../../model/range.ts'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'

/** A clock this close to the time seen to pass is simply believed. */
export const TOLERANCE_MS = 5 * MINUTE_MS
/** One that is further off must hold for this much running time. */
export const HOLD_MS = HOUR_MS
/** Then each hour that it goes on holding closes the gap by a day. */
const CATCH_UP_RATE = 24

/** The time that the service has seen pass, beside what its clock says. */
export interface Pace {
  /** Epoch ms. */
  time: number
  /** How far the clock was ahead of it at the last reading. */
  gapMs: number
  /** For how much running time the clock has kept to that gap. */
  heldMs: number
}

export const paceAt = (time: number): Pace => ({ time, gapMs: 0, heldMs: 0 })

/** One reading cannot tell a wrong clock from a month of being switched off. Only the right one goes on holding. */
export function advance(pace: Pace, clock: number, elapsedMs: number): Pace {
  const time = pace.time + elapsedMs
  const gapMs = clock - time
  if (Math.abs(gapMs) <= TOLERANCE_MS) return paceAt(clock)
  // A day's slack, so that a service that is stopped every night still gets there.
  const heldMs = Math.abs(gapMs - pace.gapMs) > DAY_MS ? 0 : pace.heldMs + elapsedMs
  const closedMs = heldMs > HOLD_MS ? Math.sign(gapMs) * Math.min(Math.abs(gapMs), elapsedMs * CATCH_UP_RATE) : 0
  return { time: time + closedMs, gapMs: gapMs - closedMs, heldMs }
}

/** Decades in which nothing is stored, as after a first start in 1970, need not be crossed by the day. */
export function skipEmptyTime(pace: Pace, stored: Range): Pace {
  const clock = pace.time + pace.gapMs
  const time =
    pace.gapMs > 0 ? Math.max(pace.time, Math.min(clock, stored.from)) : Math.min(pace.time, Math.max(clock, stored.to))
  return { ...pace, time, gapMs: clock - time }
}
