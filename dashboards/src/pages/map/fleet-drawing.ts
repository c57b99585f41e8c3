import type { MapEdge, ServiceMap } from '../../../../analytics/map/schema.ts'
import { distinct, groupBy } from '../../../../model/lists.ts'
import { countOf } from '../../../../model/numbers.ts'
import { edgeKey } from '../../../../model/series.ts'
import { seriesText, shownName } from '../../../../model/words.ts'
import type { Tone } from '../../components/badge.tsx'
import { link, linkHere } from '../../state/url.ts'
import { filterOf } from '../../state/view.ts'
import { isTroubled } from './choose.ts'
import type { Drawing, DrawnEdge, DrawnNode } from './drawing.ts'
import { formatTraffic, labelOf } from './edge-words.ts'

export function focusLink(node: string | undefined): string {
  return linkHere({ focus: node, page: undefined })
}

function toneOf(edge: MapEdge): Tone {
  if (edge.alerts.some(({ severity }) => severity === 'critical')) return 'critical'
  return isTroubled(edge) ? 'warning' : 'neutral'
}

/** The `shown` edges of a map. Each node says how many of its own are left out. */
export function fleetDrawing(map: ServiceMap, shown: readonly MapEdge[], focus: string | undefined): Drawing {
  const overMs = Date.parse(map.to) - Date.parse(map.from)
  const edges = shown.map(
    (edge): DrawnEdge => ({
      ...edge,
      key: edgeKey(edge),
      tone: toneOf(edge),
      isFiring: edge.alerts.length > 0,
      ...labelOf(formatTraffic(edge.attempts, overMs), edge.retryRate, edge.amplification, edge.chainAmplification),
      title: [seriesText(edge), ...edge.alerts.map(({ rule }) => `Firing: ${rule}`)].join('\n'),
      href: link('/series', filterOf(edge)),
    }),
  )

  const drawn = new Set(shown)
  const hidden = map.edges.filter((edge) => !drawn.has(edge))
  const [into, outOf] = [groupBy(hidden, ({ toNode }) => toNode), groupBy(hidden, ({ fromNode }) => fromNode)]
  const ids = new Set(shown.flatMap(({ fromNode, toNode }) => [fromNode, toNode]))
  const severalEnvironments = distinct(map.nodes.map(({ environment }) => environment)).length > 1
  const nodes = map.nodes
    .filter(({ id }) => ids.has(id))
    .map(({ id, name, kind, team, environment }): DrawnNode => {
      const [callers, calls] = [into.get(id)?.length, outOf.get(id)?.length]
      const notes = [
        severalEnvironments && environment,
        team,
        callers && `+${countOf(callers, 'caller')}`,
        calls && `+${countOf(calls, 'dependency', 'dependencies')}`,
      ]
      const note = notes.filter(Boolean).join(' · ')
      return { id, kind, name: shownName(name), note, tone: id === focus ? 'info' : undefined, href: focusLink(id) }
    })
  return { nodes, edges }
}
