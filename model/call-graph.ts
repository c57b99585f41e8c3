import { OUTER_SUFFIX } from '@retrylens/sdk/attributes'
import { groupBy } from './lists.ts'
import { edgeKey, edgeOf, type Series } from './series.ts'

/** Calls of `inner` were seen inside calls of `outer`; or the service `target` answers those of `outer`. */
export type Link = { outer: Series; inner: Series } | { outer: Series; target: string }

/** A loop around a client that retries too is an edge of its own. This is the client's edge, or else the same one. */
export function clientEdge(edge: Omit<Series, 'operation'>): Series {
  const { dependency } = edge
  return edgeOf(
    dependency.endsWith(OUTER_SUFFIX) ? { ...edge, dependency: dependency.slice(0, -OUTER_SUFFIX.length) } : edge,
  )
}

/** Which edges lie beneath which: by nested calls, and where one's dependency is the other's service. */
export class CallGraph {
  readonly #linked: Map<string, Link[]>
  readonly #byService: Map<string, Series[]>

  constructor(links: readonly Link[], edges: readonly Series[]) {
    const distinct = new Map(edges.map((edge) => [edgeKey(edge), edgeOf(edge)]))
    this.#linked = groupBy(links, ({ outer }) => edgeKey(outer))
    this.#byService = groupBy(distinct.values(), ({ environment, service }) => JSON.stringify([environment, service]))
  }

  /** The keys of all edges that are called inside this one, at any depth. */
  beneath(top: Series): Set<string> {
    const found = new Map([[edgeKey(top), top]])
    for (const edge of found.values()) for (const inner of this.inside(edge)) found.set(edgeKey(inner), inner)
    found.delete(edgeKey(top))
    return new Set(found.keys())
  }

  /** The service that answers an edge's calls, if its links show one. */
  targetOf(edge: Series): string | null {
    const links = this.#linked.get(edgeKey(clientEdge(edge))) ?? []
    const matched = links.find((link) => 'target' in link)?.target
    // A gateway that is not watched may stand between, and pass calls on to several services.
    const called = new Set(links.flatMap((link) => ('inner' in link ? link.inner.service : [])))
    called.delete(edge.service)
    return matched ?? (called.size === 1 ? ([...called][0] ?? null) : null)
  }

  /** The edges that are called directly inside this one. */
  inside(edge: Series): Series[] {
    const links = this.#linked.get(edgeKey(edge)) ?? []
    const target = links.find((link) => 'target' in link)?.target ?? edge.dependency
    const nested = links.flatMap((link) => ('inner' in link ? link.inner : []))
    const client = clientEdge(edge)
    return [
      ...(client.dependency === edge.dependency ? [] : [client]),
      ...nested.filter(({ environment }) => environment === edge.environment),
      ...(this.#byService.get(JSON.stringify([edge.environment, target])) ?? []),
    ]
  }
}
