import { CallGraph, type Link } from '../../model/call-graph.ts'
import { groupBy, isSome } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { edgeKey, type SeriesFilter } from '../../model/series.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { TimeSeries } from '../../model/time-series.ts'
import { dependencyName } from '../../model/words.ts'
import type { Store } from '../../store/index.ts'
import { finestStep } from '../../store/read/steps.ts'
import { type Disturbance, hasRecovered, narrowDisturbance, rangeOf } from './disturbances.ts'
import { eventAt, milestoneEvents, peakEvents } from './events.ts'
import { withExactTimes } from './exact-times.ts'
import { readEdgeCounts, stepFor } from './figures.ts'
import { MILESTONE_COLUMNS, type Milestone, milestonesOf } from './milestones.ts'
import { RECENT_MS } from './normal.ts'
import { findOrigin } from './origin.ts'
import { edgesOf, type Outage, outageRange } from './outages.ts'
import { CALM_MS } from './rises.ts'
import type { TimelineEvent } from './schema.ts'

/** An outage in detail. Nothing here depends on the range in which it was found. */
export interface Description {
  /** In the shortest steps that its length allows. */
  outage: Outage
  graph: CallGraph
  onset: number
  /** Whether it was going on as far back as was read, so that `onset` is not its true start. */
  beganEarlier: boolean
  lastFailure: number
  /** Whether every edge was seen to recover. */
  recovered: boolean
  /** The disturbances of the likely origin, earliest first, and when that one began. */
  source: Outage
  sourceOnset: number
  milestones: Milestone[]
  events: TimelineEvent[]
}

export interface DescribeOptions {
  filter: SeriesFilter
  links: readonly Link[]
  /** Overrules the figures on whether an edge recovered. */
  recovered?(disturbance: Disturbance): boolean | undefined
}

/** Steps, and edges times steps. */
const MAX_STEPS = 2200
const MAX_CELLS = 200_000

/** Undefined if the outage's figures have just expired. */
export async function describeOutage(
  store: Store,
  found: Outage,
  { filter, links, recovered: overrule }: DescribeOptions,
): Promise<Description | undefined> {
  const { fine, earlier } = await readDetail(store, found, filter)
  const parts = found.flatMap((coarse) => {
    const counts = fine.get(coarse.counts.key)
    if (!counts) return []
    const disturbance = narrowDisturbance(coarse, counts)
    const recovered = overrule?.(disturbance) ?? hasRecovered(disturbance, coarse.counts)
    return { disturbance, recovered, milestones: milestonesOf(disturbance, earlier.get(counts.key) ?? counts) }
  })
  const outage = parts.map(({ disturbance }) => disturbance)
  if (!isSome(outage)) return undefined

  const milestones = await withExactTimes(
    store,
    parts.flatMap((part) => part.milestones),
    filter,
  )
  const timesOf = (kind: Milestone['kind'], among: readonly Milestone[] = []): number[] =>
    among.filter((one) => one.kind === kind).map(({ time }) => time)
  const byEdge = groupBy(milestones, ({ edge }) => edgeKey(edge))
  const onsetOf = (one: Disturbance): number => {
    const failures = timesOf('failure', byEdge.get(one.counts.key))
    return failures.length > 0 ? Math.min(...failures) : rangeOf(one).from
  }
  const onset = Math.min(...outage.map(onsetOf))
  const lasts = timesOf('lastFailure', milestones)
  const lastFailure = lasts.length > 0 ? Math.max(...lasts) : outageRange(outage).to
  const graph = new CallGraph(links, edgesOf(outage))
  const source = findOrigin(outage, graph, onsetOf)
  const recovered = parts.every((part) => part.recovered)

  const { dependency } = source[0].counts.series
  const recovery = `Recovered: after this failure, calls to ${dependencyName(dependency)} succeeded as usual`
  return {
    outage,
    graph,
    onset,
    beganEarlier: found.some(({ counts, first }) => first <= counts.grid.first),
    lastFailure,
    recovered,
    source,
    sourceOnset: onsetOf(source[0]),
    milestones,
    events: [
      ...milestoneEvents(milestones),
      ...peakEvents(outage, onset, dependency),
      ...(recovered ? [eventAt(lastFailure, 'recovery', recovery, { dependency })] : []),
    ],
  }
}

/** By edge: the figures of the outage itself, and those of the hour before each edge's part in it. */
async function readDetail(
  store: Store,
  outage: Outage,
  filter: SeriesFilter,
): Promise<Record<'fine' | 'earlier', Map<string, TimeSeries>>> {
  const { from, to } = outageRange(outage)
  const { stepMs } = outage[0].counts.grid
  const most = Math.min(MAX_STEPS, MAX_CELLS / outage.length)
  const read = async (range: Range, finestMs: number): Promise<Map<string, TimeSeries>> => {
    const query = { edges: edgesOf(outage), filter, columns: MILESTONE_COLUMNS }
    const all = await readEdgeCounts(store, { ...query, range, stepMs: stepFor(range, finestMs, most) })
    return new Map(all.map((counts) => [counts.key, counts]))
  }
  const during = { from: from - 2 * stepMs, to: to + stepMs + CALM_MS }
  const lastStart = Math.max(...outage.map((one) => rangeOf(one).from))
  const [fine, earlier] = await Promise.all([
    read(during, await finestStep(store, during)),
    read({ from: during.from - RECENT_MS, to: lastStart + 5 * MINUTE_MS }, MINUTE_MS),
  ])
  return { fine, earlier }
}
