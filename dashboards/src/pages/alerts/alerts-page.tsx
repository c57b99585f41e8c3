import type { VNode } from 'preact'
import type { Alert, AlertList } from '../../../../alerting/schema.ts'
import { formatCount } from '../../../../model/numbers.ts'
import { Notice } from '../../components/badge.tsx'
import { Filters } from '../../components/filters.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { usePage } from '../../components/table.tsx'
import type { Range } from '../../state/range.ts'
import { useQuery } from '../../state/use-query.ts'
import { useFilter, useRange } from '../../state/view.ts'
import { AlertItems } from './alert-list.tsx'
import { AlertsSection } from './alerts-section.tsx'

interface AlertsInStateProps {
  state: Alert['state']
  title: string
  none: string
  /** Only resolved alerts go by the range. What is open is open now, whichever time the page looks at. */
  range?: Range
}

function AlertsInState({ state, title, none, range }: AlertsInStateProps): VNode {
  const query = useQuery<AlertList>('/alerts', { ...range, ...useFilter(), state })
  const { alerts = [], truncated } = query.data ?? {}
  const { shown, pager } = usePage(alerts, `${state}Page`)
  const known = query.data !== undefined && !query.loading && !query.stale
  return (
    <Panel title={known ? `${title} (${formatCount(alerts.length)}${truncated ? '+' : ''})` : title}>
      <Loaded query={query} height={48}>
        {() => (
          <>
            {truncated && <Notice>There are more than these. Narrow the filters{range && ' or the range'}.</Notice>}
            {alerts.length > 0 ? <AlertItems alerts={shown} /> : <Empty>{known ? none : 'Not known.'}</Empty>}
            {pager}
          </>
        )}
      </Loaded>
    </Panel>
  )
}

export function AlertsPage(): VNode {
  const range = useRange()
  const filtered = Object.keys(useFilter()).length > 0 ? ' that passes the filters' : ''
  return (
    <AlertsSection range={range}>
      <Filters range={range} />
      <AlertsInState state="firing" title="Firing now" none={`No alert${filtered} is firing.`} />
      <AlertsInState state="pending" title="Pending now" none={`No alert${filtered} is waiting to fire.`} />
      <AlertsInState
        state="resolved"
        title="Resolved"
        none={`No alert${filtered} resolved in this range.`}
        range={range}
      />
    </AlertsSection>
  )
}
