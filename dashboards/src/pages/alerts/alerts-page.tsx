import type { VNode } from 'preact'
import type { Alert, AlertList } from '../../../../alerting/schema.ts'
import { formatCount } from '../../../../model/numbers.ts'
import { Notice } from '../../components/badge.tsx'
import { Filters } from '../../components/filters.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { usePage } from '../../components/table.tsx'
import { sentenceCase } from '../../format/words.ts'
import { useQuery } from '../../state/use-query.ts'
import { useFilter, useRange } from '../../state/view.ts'
import { AlertItems } from './alert-list.tsx'
import { AlertsSection } from './alerts-section.tsx'

function AlertsInState({ state, all, none }: { state: Alert['state']; all: Alert[]; none: string }): VNode {
  const alerts = all.filter((alert) => alert.state === state)
  const { shown, pager } = usePage(alerts, `${state}Page`)
  return (
    <Panel title={`${sentenceCase(state)} (${formatCount(alerts.length)})`}>
      {alerts.length > 0 ? <AlertItems alerts={shown} /> : <Empty>{none}</Empty>}
      {pager}
    </Panel>
  )
}

export function AlertsPage(): VNode {
  const range = useRange()
  const query = useQuery<AlertList>('/alerts', { ...range, ...useFilter() })
  return (
    <AlertsSection range={range}>
      <Filters range={range} />
      <Loaded query={query} height={240}>
        {({ alerts, truncated }) => (
          <>
            {truncated && <Notice>There are more alerts than these. Narrow the range or the filters.</Notice>}
            <AlertsInState state="firing" all={alerts} none="No alert is firing." />
            <AlertsInState state="pending" all={alerts} none="No rule is waiting for a breach to last." />
            <AlertsInState state="resolved" all={alerts} none="No alert resolved in this range." />
          </>
        )}
      </Loaded>
    </AlertsSection>
  )
}
