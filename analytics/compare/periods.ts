import { sumOf } from '../../model/lists.ts'
import { MINUTE_MS } from '../../model/time.ts'

/** What one version did on one dependency. */
export interface Tally {
  calls: number
  retries: number
  /** The sum over calls of their retries squared. One call with ten retries is weaker evidence than ten with one. */
  retriesSquared: number
  failed: number
}

/** A short stretch of time, from `time` in epoch milliseconds. */
export interface Period {
  time: number
  baseline: Tally
  candidate: Tally
}

export type Side = 'baseline' | 'candidate'
export const SIDES: readonly Side[] = ['baseline', 'candidate']

/** Calls further apart than this may have met a dependency in another state. */
const SAME_TIME_MS = MINUTE_MS

export function tallyOf(periods: readonly Period[], side: Side): Tally {
  const total = (key: keyof Tally): number => sumOf(periods, (period) => period[side][key])
  return {
    calls: total('calls'),
    retries: total('retries'),
    retriesSquared: total('retriesSquared'),
    failed: total('failed'),
  }
}

export function merged(periods: readonly Period[]): Period {
  return {
    time: periods[0]?.time ?? 0,
    baseline: tallyOf(periods, 'baseline'),
    candidate: tallyOf(periods, 'candidate'),
  }
}

/** The periods in which both versions made calls. Where traffic is thin, neighbouring ones are joined. */
export function sharedPeriods(periods: readonly Period[]): Period[] {
  const shared: Period[] = []
  let waiting: Period[] = []
  for (const period of periods) {
    const hasBoth = (some: Period[]): boolean => SIDES.every((side) => some.some((one) => one[side].calls > 0))
    waiting = hasBoth([period])
      ? [period]
      : [...waiting.filter(({ time }) => period.time - time <= SAME_TIME_MS), period]
    if (!hasBoth(waiting)) continue
    shared.push(merged(waiting))
    waiting = []
  }
  return shared
}
