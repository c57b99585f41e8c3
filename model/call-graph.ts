import { groupBy } from './lists.ts'
import { edgeKey, edgeOf, type Series } from './series.ts'

/** Calls of `inner` were made inside calls of `outer`. */
export interface Link {
  outer: Series
  inner: Series
}

/** Which edges lie beneath which: by recorded nesting, and where a dependency has the name of a calling service. */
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
    for (const [key, edge] of found) {
      const named = this.#byService.get(JSON.stringify([edge.environment, edge.dependency])) ?? []
      for (const inner of [...(this.#linked.get(key) ?? []).map((link) => link.inner), ...named]) {
        if (inner.environment === top.environment) found.set(edgeKey(inner), inner)
      }
    }
    found.delete(edgeKey(top))
    return new Set(found.keys())
  }
}
