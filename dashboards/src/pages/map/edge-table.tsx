import type { VNode } from 'preact'
import type { MapEdge } from '../../../../analytics/map/schema.ts'
import { formatCount, formatFailed, formatMultiple, formatPercent, NO_VALUE } from '../../../../model/numbers.ts'
import { edgeKey } from '../../../../model/series.ts'
import { seriesText, shownName } from '../../../../model/words.ts'
import { Badge } from '../../components/badge.tsx'
import { SeriesLink } from '../../components/series-name.tsx'
import { type Column, PagedTable, sortRows } from '../../components/table.tsx'
import { incidentLink } from '../../state/links.ts'
import { usePageUrl } from '../../state/url.ts'
import { focusLink } from './fleet-drawing.ts'

function Alerts({ alerts }: Pick<MapEdge, 'alerts'>): VNode | null {
  const worst = alerts.find(({ severity }) => severity === 'critical') ?? alerts[0]
  if (!worst) return null
  return (
    <a href={incidentLink(worst.incidentId)} title={alerts.map(({ rule }) => rule).join(', ')}>
      <Badge tone={worst.severity}>
        {formatCount(alerts.length)} firing<span class="spoken">, {worst.severity}</span>
      </Badge>
    </a>
  )
}

type Figure = 'attempts' | 'retryRate' | 'amplification' | 'chainAmplification' | 'failed'

function figure(label: string, id: Figure, format: typeof formatCount, minor = false): Column<MapEdge> {
  return { label, numeric: true, minor, cell: (edge) => format(edge[id]), sort: { id, by: (edge) => edge[id] } }
}

const COLUMNS: Column<MapEdge>[] = [
  {
    label: 'Series',
    cell: (edge) => (
      <div class="row">
        <SeriesLink of={edge} />
        <Alerts alerts={edge.alerts} />
      </div>
    ),
    sort: { id: 'name', by: seriesText, ascending: true },
  },
  {
    label: 'Answered by',
    minor: true,
    cell: ({ target, toNode }) => (target === null ? NO_VALUE : <a href={focusLink(toNode)}>{shownName(target)}</a>),
  },
  figure('Attempts', 'attempts', formatCount, true),
  figure('Retry rate', 'retryRate', formatPercent),
  figure('Amplification', 'amplification', formatMultiple, true),
  figure('Along the chain', 'chainAmplification', formatMultiple),
  { ...figure('Failed calls', 'failed', formatCount, true), cell: formatFailed },
]

export function EdgeTable({ edges }: { edges: MapEdge[] }): VNode {
  const { sort = '' } = usePageUrl().params
  return (
    <PagedTable
      label="Series on the map"
      columns={COLUMNS}
      rows={sortRows(edges, COLUMNS, sort)}
      rowKey={edgeKey}
      sort={sort}
    />
  )
}
