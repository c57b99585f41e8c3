import { STOP_REASONS } from '@retrylens/sdk/attributes'
import { ratio } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { toRfc3339 } from '../../model/time.ts'
import { type Column, type Count, gridOf, type TimeSeries } from '../../model/time-series.ts'
import type { Chart, Impact } from './schema.ts'

export const MAX_CHART_STEPS = 1100

export const TOTAL_COLUMNS: Column[] = [
  ...(['attempts', 'retries', 'errors', 'recovered', 'failed', 'waitedMs'] as const),
  ...STOP_REASONS.map((name) => `stop:${name}` as const),
]

/** A slot with fewer attempts than this has no rate worth calling a peak. */
const PEAK_ATTEMPTS = 10

export function impactOf(total: TimeSeries, range: Range): Omit<Impact, 'origin' | 'chain'> {
  const { first, end } = gridOf(range.from, range.to, total.grid.stepMs)
  const sum = (count: Count): number => total.sum(count, first, end)
  const [attempts, retries] = [sum('attempts'), sum('retries')]
  const calls = attempts - retries
  let peakRetryRate = ratio(retries, attempts)
  for (let slot = first; slot < end; slot++) {
    const inSlot = total.sum('attempts', slot, slot + 1)
    if (inSlot >= PEAK_ATTEMPTS)
      peakRetryRate = Math.max(peakRetryRate ?? 0, total.sum('retries', slot, slot + 1) / inSlot)
  }
  const stops = STOP_REASONS.map((reason) => [reason, sum(`stop:${reason}`)] as const)
  return {
    attempts,
    calls,
    retries,
    extraLoad: ratio(retries, calls),
    peakRetryRate,
    recovered: sum('recovered'),
    failed: sum('failed'),
    stopReasons: Object.fromEntries(stops.filter(([, count]) => count > 0)),
    waitedMs: sum('waitedMs'),
  }
}

export function chartOf(total: TimeSeries): Chart {
  const { first, end, stepMs } = total.grid
  const points = Array.from({ length: Math.max(0, end - first) }, (_, at) => {
    const sum = (count: Count): number => total.sum(count, first + at, first + at + 1)
    const [attempts, retries, errors] = [sum('attempts'), sum('retries'), sum('errors')]
    return {
      time: toRfc3339((first + at) * stepMs),
      attempts,
      retries,
      errors,
      failed: sum('failed'),
      retryRate: ratio(retries, attempts),
      errorRate: ratio(errors, attempts),
    }
  })
  return { stepMs, points }
}

/** Until an incident's figures have been worked out. */
export const UNKNOWN_IMPACT: Impact = {
  attempts: null,
  calls: null,
  retries: null,
  extraLoad: null,
  peakRetryRate: null,
  recovered: null,
  failed: null,
  stopReasons: {},
  waitedMs: null,
  origin: null,
  chain: [],
}
