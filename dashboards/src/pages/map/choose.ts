import type { MapEdge } from '../../../../analytics/map/schema.ts'
import { trouble } from '../../../../model/figures.ts'
import { groupBy } from '../../../../model/lists.ts'

/** More edges than this cannot be read at a glance, and neither can more than this at one node. */
export const MOST_EDGES = 24
const MOST_AT_A_NODE = 5
/** About one attempt in twenty failing and being retried. */
const TROUBLED = 0.1

export function isTroubled(edge: MapEdge): boolean {
  return edge.alerts.length > 0 || trouble(edge) >= TROUBLED
}

function urgency({ alerts }: MapEdge): number {
  return alerts.some(({ severity }) => severity === 'critical') ? 2 : Math.min(alerts.length, 1)
}

/**
 * The edges to draw: all if they are few. Otherwise those at the node in focus, or the troubled ones, or the busiest,
 * with the chains that they are part of, and then their neighbours while there is room. `edges` are worst first.
 */
export function chooseEdges(edges: readonly MapEdge[], focus: string | undefined): MapEdge[] {
  if (focus === undefined && edges.length <= MOST_EDGES) return [...edges]
  const troubled = edges.filter(isTroubled).sort((a, b) => urgency(b) - urgency(a))
  const ranked = [...troubled, ...edges.filter((edge) => !isTroubled(edge)).sort((a, b) => b.attempts - a.attempts)]
  const [into, outOf] = [groupBy(ranked, ({ toNode }) => toNode), groupBy(ranked, ({ fromNode }) => fromNode)]

  const chosen = new Set<MapEdge>()
  const add = (edge: MapEdge, mostAtANode: number): boolean => {
    const isCrowded = (end: 'fromNode' | 'toNode'): boolean =>
      [...chosen].filter((other) => other[end] === edge[end]).length >= mostAtANode
    if (chosen.size >= MOST_EDGES || chosen.has(edge) || isCrowded('fromNode') || isCrowded('toNode')) return false
    chosen.add(edge)
    return true
  }
  const follow = (edge: MapEdge): void => {
    const linked = [...(outOf.get(edge.toNode) ?? []), ...(into.get(edge.fromNode) ?? [])]
    for (const next of linked) if (isTroubled(next) && add(next, MOST_AT_A_NODE)) follow(next)
  }

  if (focus !== undefined) {
    for (const edge of [...(into.get(focus) ?? []), ...(outOf.get(focus) ?? [])]) add(edge, MOST_EDGES / 2)
    for (const edge of [...chosen]) follow(edge)
    return [...chosen]
  }
  for (const edge of troubled.length > 0 ? troubled : ranked) if (add(edge, MOST_AT_A_NODE)) follow(edge)
  for (const { fromNode, toNode } of [...chosen]) {
    for (const edge of [into.get(fromNode), outOf.get(toNode)].flatMap((near) => near?.slice(0, 2) ?? [])) {
      add(edge, MOST_AT_A_NODE)
    }
  }
  return [...chosen]
}
