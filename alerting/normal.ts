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

/** A series that usually fails more often than this has no normal worth returning to. */
export const WORST_NORMAL = 0.2

/** The time just before a window is left out, so that the beginning of a jump does not become its normal. */
const GAP_MS = 90_000
export const NORMAL_MS = 60 * MINUTE_MS
const MIN_ATTEMPTS = 100

/** Where the normal of a window that starts at this time is taken from. */
export function normalRange(windowStart: number): { from: number; to: number } {
  const to = floorTo(windowStart - GAP_MS, MINUTE_MS)
  return { from: to - NORMAL_MS, to }
}

/** Undefined for a series that was too new or too quiet then to have a normal. */
export function normalBefore(figures: TimeSeries, windowStart: number): Normal | undefined {
  const { from, to } = normalRange(windowStart)
  const sum = (count: Count): number => figures.sum(count, from / figures.grid.stepMs, to / figures.grid.stepMs)
  const attempts = sum('attempts')
  if (attempts < MIN_ATTEMPTS) return undefined
  return {
    retries: sum('retries') / attempts,
    errors: sum('errors') / attempts,
    'class:permanent': sum('class:permanent') / attempts,
  }
}
