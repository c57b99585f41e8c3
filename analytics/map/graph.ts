import { clientEdge } from '../../model/call-graph.ts'
import { groupBy } from '../../model/lists.ts'
import { dependencyKey } from '../../model/series.ts'
import type { MapEdge, MapNode } from './schema.ts'

type Ends = Pick<MapEdge, 'environment' | 'service' | 'dependency' | 'target'>
export type Node = Omit<MapNode, 'team'>

function serviceNode(environment: string, name: string): Node {
  return { id: JSON.stringify([environment, name]), environment, name, kind: 'service' }
}

/** An edge leads to the service that answers it, or else to its dependency. */
export function nodesOf(edge: Ends): [from: Node, to: Node] {
  const { environment, service, target } = edge
  const client = clientEdge(edge)
  const outside: Node = { id: dependencyKey(client), environment, name: client.dependency, kind: 'dependency' }
  return [serviceNode(environment, service), target === null ? outside : serviceNode(environment, target)]
}

type Amplifying = Pick<MapEdge, 'fromNode' | 'toNode' | 'amplification'>

/** For each node, how many times over its callers send it one request, along the chain that multiplies most. */
export function amplificationAt(edges: readonly Amplifying[]): (node: string) => number {
  const incoming = groupBy(edges, ({ toNode }) => toNode)
  const known = new Map<string, number>()
  const below = new Set<string>()
  const at = (node: string): number => {
    let most = known.get(node)
    if (most !== undefined) return most
    most = 1
    below.add(node)
    for (const { fromNode, amplification } of incoming.get(node) ?? []) {
      // Services may call one another in a circle, and a chain passes each once.
      if (!below.has(fromNode)) most = Math.max(most, at(fromNode) * (amplification ?? 1))
    }
    below.delete(node)
    known.set(node, most)
    return most
  }
  return at
}
