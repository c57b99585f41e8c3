import type { Series } from '../../model/series.ts'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'

/** One series, and how it behaves when nothing is wrong. */
export interface Caller {
  series: Series
  callsPerSecond: number
  /** The usual chance that an attempt fails. */
  flakiness: number
  /** The share of calls that end in a 404. */
  notFound: number
  hasQuota: boolean
  /** The call that its dependency makes in turn. It comes earlier in the fleet. */
  inner?: Caller
}

export interface Outage {
  dependency: string
  from: number
  to: number
  /** The chance that an attempt fails, once `rampMs` has passed. */
  failing: number
  rampMs: number
  hasQuota: boolean
}

const DEPENDENCIES = 28
export const between = (random: () => number, low: number, high: number): number => low + random() * (high - low)
const hasQuota = (dependency: number): boolean => dependency % 2 === 0

/** 100 series: 70 that call the 28 deepest dependencies, 20 around some of those, and 10 around these. */
export function makeFleet(random: () => number): Caller[] {
  const fleet: Caller[] = []
  for (let at = 0; at < 100; at++) {
    const inner = at < 70 ? undefined : fleet[at < 90 ? at - 70 : at - 20]
    const dependency = inner ? `api-${at}` : `backend-${at % DEPENDENCIES}`
    fleet.push({
      series: { environment: 'production', service: `service-${at}`, dependency, operation: null },
      callsPerSecond: inner ? inner.callsPerSecond * between(random, 0.2, 1) : 10 ** between(random, -1, 2.3),
      flakiness: random() < 0.25 ? between(random, 0.02, 0.1) : between(random, 0, 0.005),
      notFound: random() < 0.1 ? 0.3 : 0,
      hasQuota: hasQuota(inner ? at : at % DEPENDENCIES),
      inner,
    })
  }
  return fleet
}

/** One about every 70 minutes, each on a dependency of its own. */
export function planOutages(random: () => number, start: number, count: number): Outage[] {
  const gapMs = (DAY_MS - HOUR_MS) / 20
  return Array.from({ length: count }, (_, at) => {
    const from = start + HOUR_MS + at * gapMs + Math.round(between(random, 0, 600)) * 1000
    return {
      dependency: `backend-${at}`,
      from,
      to: from + Math.round(between(random, 8, 20)) * MINUTE_MS,
      failing: [1, 0.8, 0.5, 0.3, 1][at % 5] ?? 1,
      rampMs: at % 5 === 4 ? 3 * MINUTE_MS : 0,
      hasQuota: hasQuota(at),
    }
  })
}
