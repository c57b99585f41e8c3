import { retryRate } from '../../model/figures.ts'
import { sumOf } from '../../model/lists.ts'
import { countOf, formatCount, ratio } from '../../model/numbers.ts'
import { type Difference, differenceAcross, differenceWithin, type Measure } from './difference.ts'
import { type Period, SIDES, sharedPeriods, type Tally, tallyOf } from './periods.ts'
import type { ComparisonRow, Verdict, VersionFigures } from './schema.ts'

/** With fewer calls than this from either version, nothing is said. */
const MIN_CALLS = 50
/** A switch from one version to the other makes a period or two look shared. */
const MIN_SHARED_PERIODS = 3
/** A change counts from a fifth of the lower rate, and from one in a thousand calls. */
const NOTABLE = { share: 0.2, perCall: 0.001 }
/** `same` rules out a doubling. Where the baseline has next to nothing, it rules out this much for each call. */
const TOLERATED_PER_CALL = 0.02
/** The share of the candidate's calls that may go unjudged without making the whole verdict unknown. */
const UNJUDGED_SHARE = 0.1

/** `risk` is the accepted chance of calling an equal release worse by that measure, over all its dependencies. */
const MEASURES: (Measure & { verb: string; risk: number })[] = [
  { verb: 'retries', risk: 0.006, total: (tally) => tally.retries, squared: (tally) => tally.retriesSquared },
  { verb: 'fails', risk: 0.002, total: (tally) => tally.failed, squared: (tally) => tally.failed },
]

export type Judgement = Omit<ComparisonRow, 'environment' | 'dependency'>

/** Judges each dependency from its periods, which are in order of time. */
export function judgeAll(dependencies: readonly Period[][]): Judgement[] {
  const judged = dependencies.filter(hasEnoughCalls).length
  return dependencies.map((periods) => judge(periods, judged))
}

function judge(periods: Period[], tests: number): Judgement {
  const shared = sharedPeriods(periods)
  const holdsMost = SIDES.some((side) => 2 * tallyOf(shared, side).calls > tallyOf(periods, side).calls)
  const ranTogether = hasEnoughCalls(shared) && (shared.length >= MIN_SHARED_PERIODS || holdsMost)
  if (!ranTogether) return judgeOver(periods, false, tests)
  const together = judgeOver(shared, true, tests)
  if (together.verdict !== 'unknown') return together
  // After a brief rollout, the rest of the time can clear a release. It cannot condemn one: that may be an outage.
  const apart = judgeOver(periods, false, tests)
  return apart.verdict === 'same' ? apart : together
}

function judgeOver(periods: Period[], overlap: boolean, tests: number): Judgement {
  const [baseline, candidate] = [tallyOf(periods, 'baseline'), tallyOf(periods, 'candidate')]
  const figures = { overlap, baseline: figuresOf(baseline), candidate: figuresOf(candidate) }
  if (!hasEnoughCalls(periods)) {
    const reason = `Too few calls: ${formatCount(baseline.calls)} by the baseline and ${formatCount(candidate.calls)} by the candidate. Each needs ${countOf(MIN_CALLS, 'call')}.`
    return { verdict: 'unknown', reason, ...figures }
  }
  const results = MEASURES.map((measure) => {
    const difference = (overlap ? differenceWithin : differenceAcross)(periods, measure)
    return { verb: measure.verb, verdict: verdictOf(difference, measure.risk / tests, candidate.calls) }
  })
  const verbs = (verdict: Verdict): string =>
    results.flatMap((result) => (result.verdict === verdict ? result.verb : [])).join(' and ')
  const reasons: [Verdict, string][] = [
    ['worse', `The candidate ${verbs('worse')} more.`],
    ['unknown', `It is not yet clear whether the candidate ${verbs('unknown')} more.`],
    ['better', `The candidate ${verbs('better')} less.`],
  ]
  const [verdict, reason] = reasons.find(([one]) => verbs(one)) ?? ['same', 'No clear difference.']
  return { verdict, reason, ...figures }
}

function verdictOf({ baseline, change, standardError, chance }: Difference, risk: number, calls: number): Verdict {
  const lower = Math.min(baseline, baseline + change)
  if (chance < risk && Math.abs(change) >= Math.max(NOTABLE.share * lower, NOTABLE.perCall)) {
    return change > 0 ? 'worse' : 'better'
  }
  // Having seen none in n calls leaves room for about 3 in n.
  const atWorst = change + Math.max(2.5 * standardError, 3 / calls)
  return atWorst <= Math.max(baseline, TOLERATED_PER_CALL) ? 'same' : 'unknown'
}

/** One worse dependency makes a release worse. A few that are hardly called do not make it unknown. */
export function overallVerdict(rows: readonly Judgement[]): Verdict {
  const callsOf = (row: Judgement): number => row.candidate.calls
  const withVerdict = (verdict: Verdict): Judgement[] => rows.filter((row) => row.verdict === verdict)
  if (withVerdict('worse').length > 0) return 'worse'
  const unjudged = ratio(sumOf(withVerdict('unknown'), callsOf), sumOf(rows, callsOf)) ?? 1
  if (unjudged > UNJUDGED_SHARE) return 'unknown'
  return withVerdict('better').length > 0 ? 'better' : 'same'
}

function hasEnoughCalls(periods: readonly Period[]): boolean {
  return SIDES.every((side) => tallyOf(periods, side).calls >= MIN_CALLS)
}

function figuresOf({ calls, retries, failed }: Tally): VersionFigures {
  const failureRate = ratio(Math.min(failed, calls), calls)
  return { calls, retries, failed, retryRate: retryRate({ retries, attempts: calls + retries }), failureRate }
}
