import { InvalidInputError } from '../../model/errors.ts'
import { distinct } from '../../model/lists.ts'
import { countOf } from '../../model/numbers.ts'
import { type Range, rangeView, resolveRange } from '../../model/range.ts'
import { seriesKey } from '../../model/series.ts'
import { DAY_MS } from '../../model/time.ts'
import { dependencyName, listOf } from '../../model/words.ts'
import type { Store } from '../../store/index.ts'
import { readVersionTimes } from '../../store/read/version-times.ts'
import type { Config } from '../config.ts'
import { type Review, review } from '../findings/review.ts'
import type { Finding } from '../findings/schema.ts'
import { judgeAll, overallVerdict } from './judge.ts'
import { SIDES } from './periods.ts'
import { readPeriods } from './read.ts'
import type { CompareQuery, Comparison, ComparisonRow, Verdict } from './schema.ts'

const WORST_FIRST: Verdict[] = ['worse', 'unknown', 'better', 'same']

type Settings = Pick<Config, 'findings' | 'dependencies'>

/** Whether one version of a service retries or fails more than another, and which findings it has brought. */
export async function compare(store: Store, config: Settings, query: CompareQuery): Promise<Comparison> {
  const { environment, service, baseline, candidate } = query
  if (baseline === candidate) throw new InvalidInputError('The candidate must differ from the baseline.', 'candidate')
  const range = await rangeOf(store, query)
  const { dependencies, findings } = config
  const reviewOf = (version: string): Promise<Review> =>
    review(store, { ...range, series: [{ environment, service, version }], dependencies }, findings.mute)
  const [counted, after] = await Promise.all([readPeriods(store, range, query), reviewOf(candidate)])
  const known = new Set(after.findings.length > 0 ? (await reviewOf(baseline)).findings.map(faultOf) : [])

  const judgements = judgeAll(counted.map(({ periods }) => periods))
  const rows = counted
    .flatMap(({ periods: _, ...names }, index) => (judgements[index] ? { ...names, ...judgements[index] } : []))
    .sort(
      (a, b) =>
        WORST_FIRST.indexOf(a.verdict) - WORST_FIRST.indexOf(b.verdict) || b.candidate.calls - a.candidate.calls,
    )
  const verdict = overallVerdict(rows)
  return {
    ...rangeView(range),
    service,
    baseline,
    candidate,
    verdict,
    summary: summaryOf(query, verdict, rows),
    rows,
    newFindings: after.findings.filter((finding) => !known.has(faultOf(finding))),
    reviewed: after.reviewed,
  }
}

/** By default from a day before the later version first ran, or before the other's last day if it had stopped by then. */
async function rangeOf(store: Store, query: CompareQuery): Promise<Range> {
  if (query.from) return resolveRange(query)
  const { to } = resolveRange(query)
  const times = await readVersionTimes(store, query, [query.baseline, query.candidate])
  const released = times.length > 0 ? Math.min(to, Math.max(...times.map(({ firstSeen }) => firstSeen))) : to
  const from = Math.min(released, ...times.map(({ lastDay }) => lastDay)) - DAY_MS
  return { from: Math.max(from, (await store.reach()).from ?? 0), to: Math.max(to, from) }
}

/** A change of library does not make an old fault new. */
function faultOf(finding: Finding): string {
  return JSON.stringify([finding.kind, ...(finding.chain ?? [finding]).map(seriesKey)])
}

function summaryOf(query: CompareQuery, verdict: Verdict, rows: readonly ComparisonRow[]): string {
  const { service, baseline, candidate } = query
  const absent = SIDES.filter((side) => rows.every((row) => row[side].calls === 0)).map((side) => query[side])
  if (absent.length > 0) return `No calls of ${service} ${absent.join(' or ')} were recorded in this range.`

  const withVerdict = (one: Verdict): ComparisonRow[] => rows.filter((row) => row.verdict === one)
  const on = listOf(distinct(withVerdict(verdict).map(({ dependency }) => dependencyName(dependency))))
  if (verdict === 'unknown')
    return `There is too little evidence to compare ${service} ${candidate} with ${baseline} on ${on}.`
  const unjudged = withVerdict('unknown').length
  return [
    verdict === 'same'
      ? `${service} ${candidate} retries and fails about as much as ${baseline}.`
      : `${service} ${candidate} is ${verdict} than ${baseline} on ${on}.`,
    verdict !== 'same' &&
      withVerdict(verdict).some(({ overlap }) => !overlap) &&
      'The versions ran at different times, so the dependency itself may have changed.',
    unjudged > 0 && `${countOf(unjudged, 'dependency', 'dependencies')} could not be judged.`,
  ]
    .filter(Boolean)
    .join(' ')
}
