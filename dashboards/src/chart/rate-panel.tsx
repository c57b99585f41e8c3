import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { Rates } from '../../../analytics/rates/schema.ts'
import { formatDuration } from '../../../model/numbers.ts'
import { Empty, Loaded, Panel } from '../components/panel.tsx'
import { toBuckets } from '../state/rates.ts'
import type { Query } from '../state/use-query.ts'
import type { Marker } from './model.ts'
import { type RateChart, rateChartModel } from './rate-charts.ts'
import { CHART_HEIGHT, TimeChart } from './time-chart.tsx'

interface RatePanelProps {
  chart: RateChart
  query: Query<Rates>
  markers?: Marker[]
}

function Body({ chart, rates, markers }: Omit<RatePanelProps, 'query'> & { rates: Rates }): VNode {
  const model = useMemo(() => ({ ...rateChartModel(chart, toBuckets(rates)), markers }), [chart, rates, markers])
  if (rates.rows.length === 0) return <Empty>There were no attempts in this range.</Empty>
  if (model.lines.every((line) => line.values.every((value) => value === null)))
    return <Empty>These attempts do not report it.</Empty>
  return <TimeChart label={chart.title} model={model} />
}

export function RatePanel({ chart, query, markers }: RatePanelProps): VNode {
  const step = chart.counts && query.data?.stepMs ? `, per ${formatDuration(query.data.stepMs)}` : ''
  return (
    <Panel title={chart.title} hint={`${chart.hint}${step}.`}>
      <Loaded query={query} height={CHART_HEIGHT + 24}>
        {(rates) => <Body chart={chart} rates={rates} markers={markers} />}
      </Loaded>
    </Panel>
  )
}
