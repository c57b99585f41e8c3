import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { MapEdge, MapNode, ServiceMap } from '../../../../analytics/map/schema.ts'
import { formatCount } from '../../../../model/numbers.ts'
import { shownName } from '../../../../model/words.ts'
import { Filters } from '../../components/filters.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { Page } from '../../shell/page.tsx'
import { usePageUrl } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useFilter, useRange } from '../../state/view.ts'
import { chooseEdges, isTroubled } from './choose.ts'
import { EdgeTable } from './edge-table.tsx'
import { fleetDrawing, focusLink } from './fleet-drawing.ts'
import { GraphView } from './graph.tsx'

function headingOf(all: readonly MapEdge[], shown: readonly MapEdge[], focus: MapNode | undefined): string {
  if (focus) return `Around ${shownName(focus.name)}`
  if (shown.length === all.length) return 'All services'
  return all.some(isTroubled) ? 'What is troubled, and its neighbours' : 'The busiest calls'
}

function Legend(): VNode {
  return (
    <ul class="map-legend hint">
      <li class="critical">Critical alert</li>
      <li class="warning">Warning, or many errors and retries</li>
      <li class="neutral">Neither</li>
      <li>Labels: attempts · retry rate · attempts per call. “In all” is the product along the chain.</li>
    </ul>
  )
}

function MapBody({ map }: { map: ServiceMap }): VNode {
  const { params } = usePageUrl()
  const focus = map.nodes.find(({ id }) => id === params.focus)
  const shown = useMemo(() => chooseEdges(map.edges, focus?.id), [map, focus])
  const drawing = useMemo(() => fleetDrawing(map, shown, focus?.id), [map, shown, params])
  if (map.edges.length === 0) return <Empty>There were no attempts in this range.</Empty>
  const listed = focus
    ? map.edges.filter((edge) => edge.fromNode === focus.id || edge.toNode === focus.id || shown.includes(edge))
    : map.edges
  const part =
    shown.length < map.edges.length ? `${formatCount(shown.length)} of ${formatCount(map.edges.length)} series. ` : ''
  return (
    <>
      <Panel
        title={headingOf(map.edges, shown, focus)}
        hint={`${part}Click a label to open its series, or a name to see what is around it.`}
        actions={focus && <a href={focusLink(undefined)}>Back to the whole map</a>}
      >
        <GraphView drawing={drawing} label="Services and dependencies as a graph. The table below has the same data." />
        <Legend />
      </Panel>
      <Panel title="As a table" hint={params.sort ? undefined : 'Worst first.'}>
        <EdgeTable edges={listed} />
      </Panel>
    </>
  )
}

export function MapPage(): VNode {
  const range = useRange({ from: 'now-15m', to: 'now' })
  const query = useQuery<ServiceMap>('/map', { ...range, ...useFilter() }, { freshForMs: 10_000 })
  return (
    <Page title="Map" subtitle="Who calls whom, and where retries multiply the load." range={range}>
      <Filters range={range} own={['focus']} />
      <Loaded query={query} height={420}>
        {(map) => <MapBody map={map} />}
      </Loaded>
    </Page>
  )
}
