import type { CallGraph } from '../../model/call-graph.ts'
import { groupBy } from '../../model/lists.ts'
import { ratio } from '../../model/numbers.ts'
import { dependencyKey } from '../../model/series.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Episode } from './episodes.ts'
import type { Edge } from './schema.ts'

/** An outer call starts before the inner one that fails it, and a quiet inner edge shows its trouble late. */
const SAME_TIME_MS = 2 * MINUTE_MS
const MAX_HOPS = 100

/**
 * The episodes of the deepest dependency that failed first, earliest first. A dependency is passed over if one beneath
 * it was failing too; one that only began much later is more likely a victim of the retries.
 */
export function findOrigin(
  wave: readonly Episode[],
  graph: CallGraph,
  onsetOf: (episode: Episode) => number,
): Episode[] {
  const inOrder = wave.map((episode) => ({ episode, onset: onsetOf(episode) })).sort((a, b) => a.onset - b.onset)
  const byKey = new Map(inOrder.map((entry) => [entry.episode.track.key, entry]))
  const dependencies = [...groupBy(inOrder, ({ episode }) => dependencyKey(episode.track.series))]
  const deepest = dependencies.find(([key, callers]) =>
    callers.every(({ episode, onset }) =>
      [...graph.beneath(episode.track.series)].every((edge) => {
        const inner = byKey.get(edge)
        return !inner || dependencyKey(inner.episode.track.series) === key || inner.onset > onset + SAME_TIME_MS
      }),
    ),
  )
  const [, callers = []] = deepest ?? dependencies[0] ?? []
  return callers.map(({ episode }) => episode)
}

/** Each edge with its attempts per call during its episode. A edge comes right after its caller. */
export function chainOf(wave: readonly Episode[], graph: CallGraph): Edge[] {
  const errorsOf = ({ track, first, end }: Episode): number => track.sum('errors', first, end)
  const nodes = [...wave]
    .sort((a, b) => errorsOf(b) - errorsOf(a))
    .slice(0, MAX_HOPS)
    .map((episode) => ({ episode, beneath: graph.beneath(episode.track.series) }))
  // A edge has fewer edges above it than any edge beneath it has, so this order puts callers first.
  const ranked = nodes
    .map(({ episode, beneath }) => {
      const above = nodes.filter(
        (other) => other.beneath.has(episode.track.key) && !beneath.has(other.episode.track.key),
      )
      return { episode, above: above.map((other) => other.episode) }
    })
    .sort((a, b) => a.above.length - b.above.length)

  const edges = new Map<Episode, Edge>()
  const inside = new Map<Edge | undefined, Edge[]>()
  for (const { episode, above } of ranked) {
    const { track, first, end } = episode
    const callers = above.flatMap((caller) => edges.get(caller) ?? [])
    const attempts = track.sum('attempts', first, end)
    const calls = attempts - track.sum('retries', first, end)
    const multiple = ratio(attempts, calls)
    const { environment, service, dependency } = track.series
    const edge: Edge = {
      environment,
      service,
      dependency,
      depth: Math.max(-1, ...callers.map(({ depth }) => depth)) + 1,
      calls,
      attempts,
      recovered: track.sum('recovered', first, end),
      failed: track.sum('failed', first, end),
      multiple,
      cumulativeMultiple: multiple && multiple * Math.max(1, ...callers.map((edge) => edge.cumulativeMultiple ?? 1)),
    }
    edges.set(episode, edge)
    const parent = callers.find(({ depth }) => depth === edge.depth - 1)
    inside.set(parent, [...(inside.get(parent) ?? []), edge])
  }
  const beneath = (parent?: Edge): Edge[] => (inside.get(parent) ?? []).flatMap((edge) => [edge, ...beneath(edge)])
  return beneath()
}
