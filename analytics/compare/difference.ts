import { sumOf } from '../../model/lists.ts'
import { surprise } from '../../model/surprise.ts'
import { merged, type Period, SIDES, type Side, type Tally, tallyOf } from './periods.ts'

/** Something that calls have, and the sum over calls of its square. */
export interface Measure {
  total(tally: Tally): number
  squared(tally: Tally): number
}

/** How a measure for each call differs between the versions. */
export interface Difference {
  /** What the baseline would have had with the candidate's traffic. */
  baseline: number
  /** Positive where the candidate has more. */
  change: number
  standardError: number
  /** How likely a change this large in this direction is between equal versions. */
  chance: number
}

const BLOCKS = 20
/** Up to this, blocks differ no more than chance would have them. */
const UNEVEN_FROM = 1.5

/**
 * Compares the versions within each period and adds up, as the Cochran–Mantel–Haenszel test does. What a dependency
 * does to both at once then cancels out, however the traffic is split at that moment.
 */
export function differenceWithin(periods: readonly Period[], measure: Measure, unevenness = 1): Difference {
  let [observed, expected, total, variance, weight] = [0, 0, 0, 0, 0]
  for (const { baseline, candidate } of periods) {
    const calls = baseline.calls + candidate.calls
    const share = candidate.calls / calls
    const both = measure.total(baseline) + measure.total(candidate)
    const squared = measure.squared(baseline) + measure.squared(candidate)
    observed += measure.total(candidate)
    expected += both * share
    total += both
    // A folded retry may fall in a later period than its call, so some spread is left even when all calls are alike.
    const spread = Math.max(((squared - both ** 2 / calls) * calls) / (calls - 1), squared / 4)
    variance += share * (1 - share) * spread * unevenness
    weight += share * baseline.calls
  }
  const change = (observed - expected) / weight
  return {
    baseline: Math.max(0, observed / tallyOf(periods, 'candidate').calls - change),
    change,
    standardError: Math.sqrt(variance) / weight,
    chance: variance > 0 ? chanceOf(observed, expected, total, variance) : 1,
  }
}

/** For versions that ran at different times. Trouble that comes and goes is weaker evidence than a steady rate. */
export function differenceAcross(periods: readonly Period[], measure: Measure): Difference {
  const whole = [merged(periods)]
  const steady = differenceWithin(whole, measure)
  const unevenness = sumOf(SIDES, (side) => varianceOverTime(periods, side, measure)) / steady.standardError ** 2
  return unevenness > UNEVEN_FROM ? differenceWithin(whole, measure, unevenness) : steady
}

/** A likelihood ratio, since the normal curve would make too much of a small canary's few failures. */
function chanceOf(observed: number, expected: number, total: number, variance: number): number {
  const share = expected / total
  const unscaled = Math.max(surprise(observed, total, share), surprise(total - observed, total, 1 - share))
  const scaled = (unscaled * total * share * (1 - share)) / variance
  return Math.min(1, Math.exp(-scaled) / Math.sqrt(4 * Math.PI * scaled))
}

/** The variance of one version's rate, going by how it differs between consecutive blocks of its calls. */
function varianceOverTime(periods: readonly Period[], side: Side, measure: Measure): number {
  const all = tallyOf(periods, side)
  const rate = measure.total(all) / all.calls
  const excess = new Map<number, number>()
  let before = 0
  for (const { [side]: tally } of periods) {
    const block = Math.min(BLOCKS - 1, Math.floor((before * BLOCKS) / all.calls))
    excess.set(block, (excess.get(block) ?? 0) + measure.total(tally) - rate * tally.calls)
    before += tally.calls
  }
  return sumOf([...excess.values()], (amount) => amount ** 2) / all.calls ** 2
}
