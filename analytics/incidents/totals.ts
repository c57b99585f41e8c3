import { STOP_REASONS } from '@retrylens/sdk/attributes'
import { errorRate, retryRate, unfinished } from '../../model/figures.ts'
import { ratio } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { toRfc3339 } from '../../model/time.ts'
import { type Column, type Count, gridOf, type TimeSeries } from '../../model/time-series.ts'
import type { Store } from '../../store/index.ts'
import type { Scope } from './figures.ts'
import type { Chart, Impact } from './schema.ts'
import { readUnreportedWaits } from './waits.ts'

export const MAX_CHART_STEPS = 1100

export const TOTAL_COLUMNS: Column[] = [
  ...(['attempts', 'retries', 'errors', 'successes', 'recovered', 'failed', 'waitedMs', 'untimed'] as const),
  ...STOP_REASONS.map((name) => `stop:${name}` as const),
]

/** A slot with fewer attempts than this has no rate worth calling a peak. */
const PEAK_ATTEMPTS = 10

/** `total` has the scope's figures. */
export async function readImpact(
  store: Store,
  scope: Scope,
  total: TimeSeries,
  range: Range,
): Promise<Omit<Impact, 'origin' | 'chain'>> {
  const { first, end } = gridOf(range.from, range.to, total.grid.stepMs)
  const sum = (count: Count): number => total.sum(count, first, end)
  const [attempts, retries] = [sum('attempts'), sum('retries')]
  const calls = attempts - retries
  let peakRetryRate = retryRate({ retries, attempts })
  for (let slot = first; slot < end; slot++) {
    const inSlot = total.sum('attempts', slot, slot + 1)
    if (inSlot >= PEAK_ATTEMPTS)
      peakRetryRate = Math.max(peakRetryRate ?? 0, total.sum('retries', slot, slot + 1) / inSlot)
  }
  const counted = { from: first * total.grid.stepMs, to: end * total.grid.stepMs }
  const gapsMs = await readUnreportedWaits(store, scope, counted, sum('untimed'))
  const stops = STOP_REASONS.map((reason) => [reason, sum(`stop:${reason}`)] as const)
  return {
    attempts,
    calls,
    retries,
    extraLoad: ratio(retries, calls),
    peakRetryRate,
    recovered: sum('recovered'),
    failed: sum('failed'),
    unfinished: unfinished({ calls, successes: sum('successes'), failed: sum('failed') }),
    stopReasons: Object.fromEntries(stops.filter(([, count]) => count > 0)),
    waitedMs: gapsMs === null ? null : sum('waitedMs') + gapsMs,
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
      retryRate: retryRate({ retries, attempts }),
      errorRate: errorRate({ errors, attempts }),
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
  unfinished: null,
  stopReasons: {},
  waitedMs: null,
  origin: null,
  chain: [],
}
