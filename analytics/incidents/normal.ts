import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Count, TimeSeries } from '../../model/time-series.ts'

export type Share = 'errors' | 'class:permanent' | 'retries'

/** An edge whose errors or retries pass this share of its attempts is in trouble, however long it has been so. */
export const WORST_NORMAL = 0.5
/** How far back the normal is learnt, minute by minute and hour by hour. */
export const RECENT_MS = HOUR_MS
export const HISTORY_MS = DAY_MS
/** An edge with no past is judged by what follows, except for its permanent errors, of which any share may be usual. */
export const FOLLOWING_MS = 30 * MINUTE_MS

const RUN_ATTEMPTS = 200

/** An edge's figures step by step and, reaching further back, hour by hour. */
export interface EdgeFigures {
  counts: TimeSeries
  hourly?: TimeSeries | undefined
}

/**
 * The attempts of which a count is a share. Permanent errors are a share of those that got an answer: an outage
 * crowds out the usual 404s, and their return must not look like a rise.
 */
export function trialsOf(counts: TimeSeries, count: Count, first: number, end: number): number {
  return counts.sum('attempts', first, end) - (count === 'class:permanent' ? counts.sum('errors', first, end) : 0)
}

/** The share that a third of the runs of attempts in these slots stay within. An outage among them does not lift it. */
export function usualShare(counts: TimeSeries, count: Count, first: number, end: number): number {
  const shares: number[] = []
  for (let start = first, at = first + 1; at <= end; at++) {
    const attempts = trialsOf(counts, count, start, at)
    if (attempts < RUN_ATTEMPTS && (at < end || shares.length > 0 || attempts === 0)) continue
    shares.push(counts.sum(count, start, at) / attempts)
    start = at
  }
  return shares.sort((a, b) => a - b)[Math.floor(shares.length / 3)] ?? 0
}

/** The most that the usual share could be, given how few attempts show it: Wilson's upper bound, at three deviations. */
function atMost(counts: TimeSeries, share: Share, first: number, end: number): number {
  const attempts = trialsOf(counts, share, first, end)
  if (attempts === 0) return 1
  const [seen, margin] = [usualShare(counts, share, first, end), 9 / attempts]
  return (seen + margin / 2 + Math.sqrt(margin * seen * (1 - seen) + margin ** 2 / 4)) / (1 + margin)
}

export function slotsIn(ms: number, { grid }: TimeSeries): number {
  return Math.ceil(ms / grid.stepMs)
}

/**
 * The share that is normal for an edge at a slot: that of the hour before or of the day before, whichever is lower.
 * It depends on the slot alone, and never on the range that somebody asked about.
 */
export function normalAt({ counts, hourly }: EdgeFigures, share: Share, slot: number): number {
  const recent = slot - slotsIn(RECENT_MS, counts)
  const hour = Math.floor((slot * counts.grid.stepMs) / HOUR_MS)
  const day = hour - HISTORY_MS / HOUR_MS
  const hasPast =
    Math.max(counts.sum('attempts', recent, slot), hourly?.sum('attempts', day, hour) ?? 0) >= RUN_ATTEMPTS
  return Math.min(
    atMost(counts, share, recent, slot),
    hourly ? atMost(hourly, share, day, hour) : 1,
    hasPast || share === 'class:permanent' ? 1 : atMost(counts, share, slot, slot + slotsIn(FOLLOWING_MS, counts)),
    share === 'class:permanent' ? 1 : WORST_NORMAL,
  )
}

/** Traffic is never quite even, so a share must pass this to be above its normal. */
export function toleratedShare(normal: number): number {
  return Math.min(normal + 0.02 + Math.min(normal / 2, 0.1), 0.99)
}
