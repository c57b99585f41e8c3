import { floorTo, MINUTE_MS } from '../model/time.ts'
import type { Count, TimeSeries } from '../model/time-series.ts'

/** The shares of a series' attempts that are usually retries, errors and permanent errors. */
export interface Normal {
  retries: number
  errors: number
  'class:permanent': number
}
export type Share = keyof Normal

export const NORMAL_COUNTS = ['attempts', 'retries', 'errors', 'class:permanent'] as const

/** The newest minutes are left out, so that a jump does not become its own normal. */
const GAP_MS = 2 * MINUTE_MS
const LENGTH_MS = 60 * MINUTE_MS
const MIN_ATTEMPTS = 100

export function normalRange(now: number): { from: number; to: number } {
  const to = floorTo(now, MINUTE_MS) - GAP_MS
  return { from: to - LENGTH_MS, to }
}

/** Undefined for a series that is too new or too quiet to have a normal. */
export function normalOf(attempts: number, retries: number, errors: number, permanent: number): Normal | undefined {
  if (attempts < MIN_ATTEMPTS) return undefined
  return { retries: retries / attempts, errors: errors / attempts, 'class:permanent': permanent / attempts }
}

export function normalAt(track: TimeSeries, now: number): Normal | undefined {
  const { from, to } = normalRange(now)
  const sum = (count: Count): number => track.sum(count, from / track.grid.stepMs, to / track.grid.stepMs)
  return normalOf(sum('attempts'), sum('retries'), sum('errors'), sum('class:permanent'))
}
