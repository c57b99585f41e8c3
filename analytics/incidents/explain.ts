import { distinct, sumOf } from '../../model/lists.ts'
import { countOf } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { dependencyKey, type SeriesFilter } from '../../model/series.ts'
import { toRfc3339 } from '../../model/time.ts'
import { dependencyName, listOf } from '../../model/words.ts'
import type { Store } from '../../store/index.ts'
import { commonErrors, leadingError } from '../../store/read/errors.ts'
import { chainOf } from './chain.ts'
import type { Description } from './describe.ts'
import type { Detection } from './detect.ts'
import { overlaps, rangeOf } from './disturbances.ts'
import { EXAMPLES_MS, readExamples } from './examples.ts'
import { edgesOf, outageRange } from './outages.ts'
import type { ChainEdge, ExampleSequence, Origin } from './schema.ts'

export interface Explanation {
  origin: Origin
  chain: ChainEdge[]
  sequences: ExampleSequence[]
}

export interface ExplainOptions {
  /** The chain's counts and the examples stay within it. */
  range: Range
  filter: SeriesFilter
  /** All that was found, in this outage and beside it. */
  detection: Detection
}

/** Where an outage came from, how it spread, and some of its calls. */
export async function explainOutage(
  store: Store,
  description: Description,
  options: ExplainOptions,
): Promise<Explanation> {
  const { outage, graph, onset, milestones } = description
  const { range, filter } = options
  const giveUps = milestones.filter(({ kind }) => kind === 'giveUp' || kind === 'quotaStop').map(({ time }) => time)
  const starts = [onset, ...giveUps.sort((a, b) => a - b).slice(0, 3)].map((time) => Math.max(time, range.from))
  const ranges = starts.map((from) => ({ from, to: Math.min(from + EXAMPLES_MS, range.to) }))
  const [origin, sequences] = await Promise.all([
    describeOrigin(store, description, options),
    readExamples(store, { filter, edges: edgesOf(outage) }, ranges),
  ])
  return { origin, chain: chainOf(outage, graph, range), sequences }
}

async function describeOrigin(store: Store, description: Description, options: ExplainOptions): Promise<Origin> {
  const { source, sourceOnset } = description
  const { environment, dependency } = source[0].counts.series
  const total = (count: 'errors' | 'class:permanent'): number =>
    sumOf(source, ({ counts, first, end }) => counts.sum(count, first, end))
  const failing = edgesOf(source).map((edge) => ({ ...edge, operation: options.filter.operation ?? null }))
  const start = { from: sourceOnset, to: Math.min(sourceOnset + EXAMPLES_MS, outageRange(source).to) }
  const errors = [...(await commonErrors(store.reads, failing, start)).values()].flat()
  const others = othersFailing(description, options.detection)
  return {
    environment,
    dependency,
    firstFailureAt: toRfc3339(sourceOnset),
    beganEarlier: description.beganEarlier,
    // Permanent errors lead only where little else went wrong: there may be many usual ones.
    leadingError: leadingError(errors, total('class:permanent') > 5 * total('errors')),
    reason: `${whyOrigin(description, options.detection)} ${besides(others, options)}`.trim(),
    alsoFailing: others.slice(0, 20),
  }
}

/** The dependencies of the same environment that were disturbed at the same time, outside this outage. */
function othersFailing({ outage }: Description, { disturbances }: Detection): string[] {
  const own = new Set(edgesOf(outage).map(dependencyKey))
  const { environment } = outage[0].counts.series
  const atOnce = disturbances.filter((one) => overlaps(rangeOf(one), outageRange(outage)))
  const others = edgesOf(atOnce).filter((edge) => edge.environment === environment && !own.has(dependencyKey(edge)))
  return distinct(others.map(({ dependency }) => dependency))
}

function whyOrigin({ outage, source }: Description, { truncated }: Detection): string {
  const { dependency, service } = source[0].counts.series
  const name = dependencyName(dependency)
  const failed = distinct(edgesOf(outage).map(dependencyKey)).length
  return failed === 1
    ? `Calls to ${name} failed, from ${truncated ? 'at least ' : ''}${source.length === 1 ? service : countOf(source.length, 'service')}.`
    : `Of the ${failed} linked dependencies that failed, ${name} was the first with no failing dependency beneath it.`
}

function besides(others: readonly string[], { filter, detection }: ExplainOptions): string {
  if (others.length > 0) {
    return `Calls to ${listOf(others.map(dependencyName))} failed at about the same time, with no known link.`
  }
  // Nothing is known of what was not read.
  const { environment: _, ...narrower } = filter
  const sawAll = !detection.truncated && Object.values(narrower).every((value) => value === undefined)
  return sawAll ? 'No other dependency did clearly worse than usual.' : ''
}
