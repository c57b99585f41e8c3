import type { VNode } from 'preact'
import type { AlertList } from '../../../../alerting/schema.ts'
import type { Breakdown } from '../../../../analytics/breakdown/schema.ts'
import type { RatesRow } from '../../../../analytics/rates/schema.ts'
import type { Sequences } from '../../../../analytics/sequences/schema.ts'
import { formatDuration } from '../../../../model/numbers.ts'
import { seriesText } from '../../../../model/words.ts'
import { ERROR_CLASSES, OUTCOMES, QUOTA, RETRY_RATE } from '../../chart/rate-charts.ts'
import { RatePanel } from '../../chart/rate-panel.tsx'
import { useVersionMarkers } from '../../chart/version-markers.ts'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { EdgeName } from '../../components/series-name.tsx'
import { Page } from '../../shell/page.tsx'
import { useRates } from '../../state/rates.ts'
import { link } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useAttemptFilter, useFilter, useRange } from '../../state/view.ts'
import { FiringAlerts } from '../alerts/firing-alerts.tsx'
import { FindingsPanel } from '../findings/findings-page.tsx'
import { Totals } from '../overview/totals.tsx'
import { SequenceTable } from '../sequences/sequence-table.tsx'
import { BackoffDistribution, StopReasons, SuccessByAttempt, TopErrors } from './breakdown.tsx'
import { WhatIfPanel } from './what-if.tsx'

function describePercentiles(what: string, percentiles: RatesRow['backoffMs']): string {
  if (!percentiles) return ''
  return `${what}: ${Object.entries(percentiles)
    .map(([name, ms]) => `${name} ${formatDuration(ms)}`)
    .join(', ')}.`
}

export function SeriesPage(): VNode {
  const range = useRange()
  const filter = useFilter()
  const { version } = useAttemptFilter()
  const scope = { ...range, ...filter, version }
  const markers = useVersionMarkers(range)
  // Most rules watch a whole dependency, so their alerts name no operation.
  const firing = useQuery<AlertList>('/alerts', { ...filter, operation: undefined, state: 'firing' })
  const totals = useRates({ ...scope, percentiles: 'true' })
  const overTime = useRates({ ...scope, step: 'auto' })
  const breakdown = useQuery<Breakdown>('/breakdown', scope)
  const recent = useQuery<Sequences>('/sequences', { ...scope, order: 'newest', limit: 10 })
  const total = totals.data?.rows[0]
  const named = { service: 'All services', dependency: 'all dependencies', ...filter }
  const subtitle = (
    <div class="row spaced">
      <span>
        {[filter.operation ?? 'All operations', filter.environment, version && `version ${version}`]
          .filter(Boolean)
          .join(' · ')}
      </span>
      <a href={link('/timeline', filter)}>Timeline</a>
      <a href={link('/incidents', { ...filter, operation: undefined, from: undefined, to: undefined })}>Incidents</a>
      <a href={link('/alerts/backtest', filter)}>Draft a rule</a>
    </div>
  )
  return (
    <Page
      title={seriesText(named)}
      heading={<EdgeName of={named} />}
      parent={{ label: 'Overview', href: link('/') }}
      subtitle={subtitle}
      range={range}
      readsAttempts
    >
      <FiringAlerts query={firing} />
      <Totals query={totals} range={range} />
      <div class="columns">
        {[RETRY_RATE, ERROR_CLASSES, OUTCOMES, QUOTA].map((chart) => (
          <RatePanel key={chart.title} chart={chart} query={overTime} markers={markers} />
        ))}
        <div class="stack">
          <Panel
            title="Success by attempt number"
            hint={`Whether one more try helps. ${describePercentiles('An attempt takes', total?.durationMs)}`}
          >
            <Loaded query={breakdown}>{(data) => <SuccessByAttempt {...data} />}</Loaded>
          </Panel>
          <Panel title="Stop reasons" hint="Why calls gave up.">
            <Loaded query={totals}>{() => total && <StopReasons {...total} />}</Loaded>
          </Panel>
        </div>
        <Panel
          title="Backoff distribution"
          hint={`Retries by the wait before them. ${describePercentiles('Waits', total?.backoffMs)}`}
        >
          <Loaded query={breakdown}>{(data) => <BackoffDistribution {...data} />}</Loaded>
        </Panel>
        <Panel title="Top errors">
          <Loaded query={breakdown}>{(data) => <TopErrors {...data} />}</Loaded>
        </Panel>

        <WhatIfPanel range={range} />
      </div>
      <FindingsPanel title="Findings" range={range} />
      <Panel
        title="Recent sequences"
        hint="Calls that were retried or failed."
        actions={<a href={link('/sequences', { ...filter, version })}>All sequences</a>}
      >
        <Loaded query={recent}>
          {({ sequences }) =>
            sequences.length > 0 ? (
              <SequenceTable sequences={sequences} />
            ) : (
              <Empty>No retried or failed call is stored for this range.</Empty>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  )
}
