import { ERROR_CLASSES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { ratio } from '../../model/numbers.ts'
import { toRfc3339 } from '../../model/time.ts'
import type { Column, Count, TimeSeries } from '../../model/time-series.ts'
import type { Chart, Impact } from './schema.ts'

const SHARED: Column[] = ['attempts', 'retries', 'errors', 'recovered', 'failed']

export const HOP_FIGURES: Column[] = [
  ...SHARED,
  ...ERROR_CLASSES.map((name) => `class:${name}` as const),
  'stop:quota',
  'stop:permanent',
  'stop:aborted',
  'quotaLevel',
]
export const TOTAL_FIGURES: Column[] = [...SHARED, 'waitedMs', ...STOP_REASONS.map((name) => `stop:${name}` as const)]

/** A slot with fewer attempts than this has no rate worth calling a peak. */
const PEAK_ATTEMPTS = 10

export function impactOf(total: TimeSeries, first: number, end: number): Omit<Impact, 'origin' | 'chain'> {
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

export function chartOf(total: TimeSeries, first: number, end: number): Chart {
  const { stepMs } = total.grid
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

export const NO_IMPACT: Impact = {
  attempts: 0,
  calls: 0,
  retries: 0,
  extraLoad: null,
  peakRetryRate: null,
  recovered: 0,
  failed: 0,
  stopReasons: {},
  waitedMs: 0,
  origin: null,
  chain: [],
}
