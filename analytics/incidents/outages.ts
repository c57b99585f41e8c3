import type { AlertRecord } from '../../alerting/record.ts'
import { CallGraph, type Link } from '../../model/call-graph.ts'
import { DisjointSets } from '../../model/disjoint-sets.ts'
import { groupBy, isSome, sumOf } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { dependencyKey, edgeKey, type Series } from '../../model/series.ts'
import { HOUR_MS } from '../../model/time.ts'
import { gridOf } from '../../model/time-series.ts'
import { boundsOf, type Disturbance, failuresIn, findDisturbances, overlaps, rangeOf } from './disturbances.ts'
import type { EdgeFigures } from './normal.ts'

/** Disturbances with one cause: one for each edge that it touched, all on one grid. */
export type Outage = [Disturbance, ...Disturbance[]]

/** Failures lead an alert by at least the time it takes to notice them. */
const LEAD_MS = 30_000
/** An alert says that something is wrong, so behind one any rise will do, and then any share above a low normal. */
const BEHIND_AN_ALERT = [{}, { least: 1 }, { least: 1, ceiling: 0.01 }]

export function outageRange(outage: Outage): Range {
  return rangeOf({ ...outage[0], ...boundsOf(outage) })
}

export function edgesOf(disturbances: readonly Disturbance[]): Series[] {
  return disturbances.map(({ counts }) => counts.series)
}

export function sizeOf(disturbances: readonly Disturbance[]): number {
  return sumOf(disturbances, (one) => failuresIn(one.counts, one))
}

/** Each dependency's disturbances, in runs that overlap in time. */
export function byDependency(disturbances: readonly Disturbance[]): Outage[] {
  const sorted = disturbances.toSorted((a, b) => a.first - b.first)
  return [...groupBy(sorted, ({ counts }) => dependencyKey(counts.series)).values()].flatMap((own) => {
    const runs: Outage[] = []
    let reach = -Infinity
    for (const disturbance of own) {
      if (disturbance.first >= reach) runs.push([disturbance])
      else runs.at(-1)?.push(disturbance)
      reach = Math.max(reach, disturbance.end)
    }
    return runs
  })
}

/** Disturbances are one outage if they overlap in time, and share a dependency or lie beneath one another. */
export function groupOutages(disturbances: readonly Disturbance[], links: readonly Link[]): Outage[] {
  const sets = new DisjointSets<Disturbance>()
  for (const run of byDependency(disturbances)) for (const one of run) sets.join(one, run[0])
  const byEdge = groupBy(disturbances, ({ counts }) => counts.key)
  const graph = new CallGraph(links, edgesOf(disturbances))
  for (const outer of disturbances) {
    const inners = graph.inside(outer.counts.series).flatMap((edge) => byEdge.get(edgeKey(edge)) ?? [])
    for (const inner of inners) if (overlaps(rangeOf(outer), rangeOf(inner))) sets.join(outer, inner)
  }
  return [...groupBy(disturbances, (one) => sets.find(one)).values()].map(oneForEachEdge).filter(isSome)
}

function oneForEachEdge(disturbances: readonly Disturbance[]): Disturbance[] {
  return [...groupBy(disturbances, ({ counts }) => counts.key).values()]
    .filter(isSome)
    .map((own) => ({ counts: own[0].counts, ...boundsOf(own), rises: own.flatMap(({ rises }) => rises) }))
}

/** For each edge that has alerts, the disturbance that they are about. */
export function behindAlerts(figures: readonly EdgeFigures[], alerts: readonly AlertRecord[]): Disturbance[] {
  const byEdge = groupBy(alerts, edgeKey)
  return figures.flatMap((edge) => {
    const own = byEdge.get(edge.counts.key)
    if (!own) return []
    const from = Math.min(...own.map(({ startsAt }) => startsAt)) - LEAD_MS
    const to = Math.max(...own.map(({ lastBreachAt, startsAt }) => Math.max(lastBreachAt, startsAt + 1)))
    for (const sensitivity of BEHIND_AN_ALERT) {
      // What has always been so, as under a new and stricter rule, did not begin at the edge of our figures.
      const found = findDisturbances(edge, sensitivity).filter(
        (one) => sensitivity.least === undefined || rangeOf(one).from > from - HOUR_MS,
      )
      const during = found.filter((one) => overlaps(rangeOf(one), { from, to }))
      // Spans can arrive late, and a rule with a long window can fire after its cause has passed.
      const latest = found.filter((one) => overlaps(rangeOf(one), { from: from - HOUR_MS / 4, to })).slice(-1)
      if (latest.length > 0) return oneForEachEdge(during.length > 0 ? during : latest)
    }
    const { first, end } = gridOf(from, to, edge.counts.grid.stepMs)
    return [{ counts: edge.counts, first, end, rises: [] }]
  })
}

/** The disturbances behind an incident's alerts, and those of related edges that suffered with them. */
export function incidentOutage(
  alerting: readonly Disturbance[],
  others: readonly Disturbance[],
  links: readonly Link[],
): Disturbance[] {
  const keys = new Set(alerting.map(({ counts }) => counts.key))
  const quiet = others.filter(({ counts }) => !keys.has(counts.key))
  const joined = groupOutages([...alerting, ...quiet], links).filter((outage) =>
    outage.some(({ counts }) => keys.has(counts.key)),
  )
  return oneForEachEdge(joined.flat())
}
