import type { VNode } from 'preact'
import type { AlertList } from '../../../../alerting/schema.ts'
import { AMPLIFICATION, OUTCOMES, RETRY_RATE, SUCCESS } from '../../chart/rate-charts.ts'
import { RatePanel } from '../../chart/rate-panel.tsx'
import { useVersionMarkers } from '../../chart/version-markers.ts'
import { Filters } from '../../components/filters.tsx'
import { Page } from '../../shell/page.tsx'
import { useRates } from '../../state/rates.ts'
import { useService } from '../../state/service.ts'
import { useQuery } from '../../state/use-query.ts'
import { useAttemptFilter, useFilter, useRange } from '../../state/view.ts'
import { FiringAlerts } from '../alerts/firing-alerts.tsx'
import { SeriesTable } from './series-table.tsx'
import { TeamsTable } from './teams-table.tsx'
import { Totals } from './totals.tsx'

export function OverviewPage(): VNode {
  const range = useRange()
  const filter = useAttemptFilter()
  const markers = useVersionMarkers(range)
  const firing = useQuery<AlertList>('/alerts', { ...useFilter(), state: 'firing' })
  const totals = useRates({ ...range, ...filter })
  const overTime = useRates({ ...range, ...filter, step: 'auto' })
  const hasTeams = Boolean(useService().settings?.teams.length)
  return (
    <Page title="Overview" range={range} readsAttempts={filter.version !== undefined}>
      <Filters range={range} versions />
      <FiringAlerts query={firing} />
      <Totals query={totals} range={range} />
      <div class="columns">
        {[RETRY_RATE, AMPLIFICATION, OUTCOMES, SUCCESS].map((chart) => (
          <RatePanel key={chart.title} chart={chart} query={overTime} markers={markers} />
        ))}
      </div>
      {hasTeams && (filter.team ?? filter.service) === undefined && <TeamsTable range={range} />}
      <SeriesTable range={range} firing={range.to === 'now' ? firing.data?.alerts : undefined} />
    </Page>
  )
}
