import type { CallGraph } from '../../model/call-graph.ts'
import { groupBy, isSome } from '../../model/lists.ts'
import { dependencyKey } from '../../model/series.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Disturbance } from './disturbances.ts'
import type { Outage } from './outages.ts'

/** An outer call starts before the inner one that fails it, and a quiet inner edge shows its trouble late. */
const SAME_TIME_MS = 2 * MINUTE_MS

/**
 * The disturbances of the deepest dependency that failed first, earliest first. A dependency is passed over if one
 * beneath it was failing too; one that only began much later is more likely a victim of the retries.
 */
export function findOrigin(outage: Outage, graph: CallGraph, onsetOf: (disturbance: Disturbance) => number): Outage {
  const inOrder = outage.toSorted((a, b) => onsetOf(a) - onsetOf(b))
  const byEdge = new Map(inOrder.map((one) => [one.counts.key, one]))
  const keyOf = ({ counts }: Disturbance): string => dependencyKey(counts.series)
  const failsBeneath = (outer: Disturbance): boolean =>
    [...graph.beneath(outer.counts.series)].some((key) => {
      const inner = byEdge.get(key)
      return inner !== undefined && keyOf(inner) !== keyOf(outer) && onsetOf(inner) <= onsetOf(outer) + SAME_TIME_MS
    })
  const dependencies = [...groupBy(inOrder, keyOf).values()].filter(isSome)
  return dependencies.find((callers) => !callers.some(failsBeneath)) ?? dependencies[0] ?? outage
}
