import type { Link } from '../model/call-graph.ts'
import { groupBy, sumOf } from '../model/lists.ts'
import { dependencyKey, edgeKey } from '../model/series.ts'
import type { AlertRecord } from './record.ts'
import type { Origin } from './schema.ts'

/**
 * The dependency that an incident's alerts point to: of those with no alert beneath them, the one whose callers are
 * worst off. It needs no query, so that the first notification can name it.
 *
 * @param beneath For the key of each edge, the keys of those that are called inside it.
 */
export function likelyOrigin(
  alerts: readonly AlertRecord[],
  beneath: ReadonlyMap<string, ReadonlySet<string>>,
  links: readonly Link[],
): Origin | undefined {
  const edges = new Set(alerts.map(edgeKey))
  const isInnermost = (alert: AlertRecord): boolean =>
    ![...(beneath.get(edgeKey(alert)) ?? [])].some((inner) => edges.has(inner))
  const innermost = alerts.filter(isInnermost)
  const troubleOf = (callers: AlertRecord[]): number => sumOf(callers, ({ trouble = 0 }) => trouble)
  // Services that call each other in a circle have no innermost call.
  const [callers = []] = [...groupBy(innermost.length > 0 ? innermost : alerts, dependencyKey).values()].sort(
    (a, b) => troubleOf(b) - troubleOf(a),
  )
  const [first] = callers
  if (!first) return undefined
  const keys = new Set(callers.map(edgeKey))
  const [target] = links.flatMap((link) => ('target' in link && keys.has(edgeKey(link.outer)) ? link.target : []))
  // After a restart the links are not known until they are read again.
  const known = alerts.find(({ origin }) => origin?.dependency === first.dependency)?.origin?.service
  return { dependency: first.dependency, service: target ?? known ?? null }
}
