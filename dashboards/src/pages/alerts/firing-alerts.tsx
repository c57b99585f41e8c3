import type { VNode } from 'preact'
import type { Alert, AlertList } from '../../../../alerting/schema.ts'
import { countOf } from '../../../../model/numbers.ts'
import { Notice } from '../../components/badge.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { seriesKey } from '../../components/series-name.tsx'
import { link } from '../../state/url.ts'
import type { Query } from '../../state/use-query.ts'
import { useFilter } from '../../state/view.ts'
import { AlertItems } from './alert-list.tsx'

/** More would push the charts off the screen, just when they matter. */
const SHOWN = 3

/** The most severe, and of different series before a second of any. */
function mostTelling(alerts: Alert[]): Alert[] {
  const bySeverity = alerts.toSorted((a, b) => a.severity.localeCompare(b.severity))
  const keys = bySeverity.map(seriesKey)
  const firstOfEach = bySeverity.filter((alert, index) => keys.indexOf(seriesKey(alert)) === index)
  return [...new Set([...firstOfEach, ...bySeverity])].slice(0, SHOWN)
}

export function FiringAlerts({ query }: { query: Query<AlertList> }): VNode {
  const all = <a href={link('/alerts', { ...useFilter(), from: undefined, to: undefined })}>All alerts</a>
  return (
    <Loaded query={query} height={40}>
      {({ alerts }) =>
        alerts.length === 0 ? (
          <Notice tone="good">No alert is firing now.</Notice>
        ) : (
          <Panel title={`${countOf(alerts.length, 'alert')} firing now`} actions={all}>
            <AlertItems alerts={mostTelling(alerts)} />
          </Panel>
        )
      }
    </Loaded>
  )
}
