import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { ChainEdge, Impact } from '../../../../analytics/incidents/schema.ts'
import { nodesOf } from '../../../../analytics/map/graph.ts'
import { retryRate } from '../../../../model/figures.ts'
import { countOf, formatCompact } from '../../../../model/numbers.ts'
import { edgeKey } from '../../../../model/series.ts'
import { seriesText, shownName } from '../../../../model/words.ts'
import { Panel } from '../../components/panel.tsx'
import type { Range } from '../../state/range.ts'
import { link } from '../../state/url.ts'
import { filterOf } from '../../state/view.ts'
import type { Drawing, DrawnEdge, DrawnNode } from './drawing.ts'
import { labelOf } from './edge-words.ts'
import { GraphView } from './graph.tsx'

const MOST_EDGES = 12

/** The worst of the chain. It has an edge of the origin, however many others there are. */
function chooseEdges({ chain, origin }: Impact): ChainEdge[] {
  const shown = chain.slice(0, MOST_EDGES)
  const atOrigin = chain.find(({ dependency }) => dependency === origin?.dependency)
  return atOrigin && !shown.includes(atOrigin) ? [...shown.slice(0, -1), atOrigin] : shown
}

function incidentDrawing(impact: Impact, range: Range): Drawing {
  const nodes = new Map<string, DrawnNode>()
  const services = new Set(impact.chain.map(({ service }) => service))
  const edges = chooseEdges(impact).map((edge): DrawnEdge => {
    // Older analyses have no targets.
    const target =
      edge.target ?? (services.has(edge.dependency) && edge.dependency !== edge.service ? edge.dependency : null)
    const [caller, called] = nodesOf({ ...edge, target })
    const isOrigin = edge.dependency === impact.origin?.dependency
    for (const node of [caller, called]) {
      const drawn = { ...node, name: shownName(node.name), note: '', href: link('/map', { ...range, focus: node.id }) }
      if (isOrigin && node === called) nodes.set(node.id, { ...drawn, note: 'Likely origin', tone: 'critical' })
      else if (!nodes.has(node.id)) nodes.set(node.id, drawn)
    }
    const { attempts, calls, multiple, cumulativeMultiple } = edge
    return {
      key: edgeKey(edge),
      fromNode: caller.id,
      toNode: called.id,
      attempts,
      tone: isOrigin ? 'critical' : 'warning',
      isFiring: false,
      ...labelOf(
        formatCompact(attempts),
        retryRate({ retries: attempts - calls, attempts }),
        multiple,
        cumulativeMultiple,
      ),
      title: seriesText(edge),
      href: link('/series', { ...filterOf(edge), ...range }),
    }
  })
  return { nodes: [...nodes.values()], edges }
}

/** An outage's own part of the map. It is drawn from the chain, and so outlives the attempts. */
export function IncidentMap({ impact, range }: { impact: Impact; range: Range }): VNode | null {
  const drawing = useMemo(() => incidentDrawing(impact, range), [impact, range.from, range.to])
  if (drawing.edges.length === 0) return null
  const more = impact.chain.length - drawing.edges.length
  const rest = more > 0 ? ` The chain of calls below has ${countOf(more, 'more series', 'more series')}.` : ''
  return (
    <Panel
      title="How it spread"
      hint={`Each line has its attempts, retry rate and attempts per call.${rest}`}
      actions={
        <a href={link('/map', { ...range, environment: impact.origin?.environment || undefined })}>The whole map</a>
      }
    >
      <GraphView drawing={drawing} label="The affected services as a graph. The chain of calls below says the same." />
    </Panel>
  )
}
