import type { CallGraph } from '../../model/call-graph.ts'
import { amplification } from '../../model/figures.ts'
import type { Range } from '../../model/range.ts'
import { gridOf } from '../../model/time-series.ts'
import { type Disturbance, failuresIn } from './disturbances.ts'
import type { ChainEdge } from './schema.ts'

const MAX_EDGES = 100

/** Each edge with its attempts per call while it was disturbed, within the range. It comes right after its caller. */
export function chainOf(outage: readonly Disturbance[], graph: CallGraph, range: Range): ChainEdge[] {
  const clipped = outage.flatMap((one) => {
    const bounds = gridOf(range.from, range.to, one.counts.grid.stepMs)
    const [first, end] = [Math.max(one.first, bounds.first), Math.min(one.end, bounds.end)]
    return first < end ? { ...one, first, end } : []
  })
  const nodes = clipped
    .sort((a, b) => failuresIn(b.counts, b) - failuresIn(a.counts, a))
    .slice(0, MAX_EDGES)
    .map((one) => ({ ...one, beneath: graph.beneath(one.counts.series) }))
  // An edge has fewer edges above it than any edge beneath it has, so this order puts callers first.
  const ranked = nodes
    .map((node) => ({
      ...node,
      above: nodes.filter((other) => other.beneath.has(node.counts.key) && !node.beneath.has(other.counts.key)),
    }))
    .sort((a, b) => a.above.length - b.above.length)

  const edges = new Map<string, ChainEdge>()
  const inside = new Map<ChainEdge | undefined, ChainEdge[]>()
  for (const { counts, first, end, above } of ranked) {
    const callers = above.flatMap((caller) => edges.get(caller.counts.key) ?? [])
    const attempts = counts.sum('attempts', first, end)
    const calls = attempts - counts.sum('retries', first, end)
    const multiple = amplification({ attempts, calls })
    const { environment, service, dependency } = counts.series
    const edge: ChainEdge = {
      environment,
      service,
      dependency,
      target: graph.targetOf(counts.series),
      depth: Math.max(-1, ...callers.map(({ depth }) => depth)) + 1,
      calls,
      attempts,
      recovered: counts.sum('recovered', first, end),
      failed: counts.sum('failed', first, end),
      multiple,
      cumulativeMultiple: multiple && multiple * Math.max(1, ...callers.map((one) => one.cumulativeMultiple ?? 1)),
    }
    edges.set(counts.key, edge)
    const parent = callers.find(({ depth }) => depth === edge.depth - 1)
    inside.set(parent, [...(inside.get(parent) ?? []), edge])
  }
  const beneath = (parent?: ChainEdge): ChainEdge[] =>
    (inside.get(parent) ?? []).flatMap((edge) => [edge, ...beneath(edge)])
  return beneath()
}
