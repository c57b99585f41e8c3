import { MINUTE_MS } from '../../store/rollup/tiers.ts'
import { groupBy } from '../shared/lists.ts'
import { ratio } from '../shared/numbers.ts'
import type { CallGraph } from '../traffic/links.ts'
import { dependencyKey } from '../traffic/place.ts'
import type { Episode } from './episodes.ts'
import type { Hop } from './schema.ts'

/** An outer call starts before the inner one that fails it, and a quiet inner hop shows its trouble late. */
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
  const dependencies = [...groupBy(inOrder, ({ episode }) => dependencyKey(episode.track.place))]
  const deepest = dependencies.find(([key, callers]) =>
    callers.every(({ episode, onset }) =>
      [...graph.beneath(episode.track.place)].every((hop) => {
        const inner = byKey.get(hop)
        return !inner || dependencyKey(inner.episode.track.place) === key || inner.onset > onset + SAME_TIME_MS
      }),
    ),
  )
  const [, callers = []] = deepest ?? dependencies[0] ?? []
  return callers.map(({ episode }) => episode)
}

/** Each hop with its attempts per call during its episode. A hop comes right after its caller. */
export function chainOf(wave: readonly Episode[], graph: CallGraph): Hop[] {
  const errorsOf = ({ track, first, end }: Episode): number => track.sum('errors', first, end)
  const nodes = [...wave]
    .sort((a, b) => errorsOf(b) - errorsOf(a))
    .slice(0, MAX_HOPS)
    .map((episode) => ({ episode, beneath: graph.beneath(episode.track.place) }))
  // A hop has fewer hops above it than any hop beneath it has, so this order puts callers first.
  const ranked = nodes
    .map(({ episode, beneath }) => {
      const above = nodes.filter(
        (other) => other.beneath.has(episode.track.key) && !beneath.has(other.episode.track.key),
      )
      return { episode, above: above.map((other) => other.episode) }
    })
    .sort((a, b) => a.above.length - b.above.length)

  const hops = new Map<Episode, Hop>()
  const inside = new Map<Hop | undefined, Hop[]>()
  for (const { episode, above } of ranked) {
    const { track, first, end } = episode
    const callers = above.flatMap((caller) => hops.get(caller) ?? [])
    const attempts = track.sum('attempts', first, end)
    const calls = attempts - track.sum('retries', first, end)
    const multiple = ratio(attempts, calls)
    const { environment, service, dependency } = track.place
    const hop: Hop = {
      environment,
      service,
      dependency,
      depth: Math.max(-1, ...callers.map(({ depth }) => depth)) + 1,
      calls,
      attempts,
      recovered: track.sum('recovered', first, end),
      failed: track.sum('failed', first, end),
      multiple,
      cumulativeMultiple: multiple && multiple * Math.max(1, ...callers.map((hop) => hop.cumulativeMultiple ?? 1)),
    }
    hops.set(episode, hop)
    const parent = callers.find(({ depth }) => depth === hop.depth - 1)
    inside.set(parent, [...(inside.get(parent) ?? []), hop])
  }
  const beneath = (parent?: Hop): Hop[] => (inside.get(parent) ?? []).flatMap((hop) => [hop, ...beneath(hop)])
  return beneath()
}
