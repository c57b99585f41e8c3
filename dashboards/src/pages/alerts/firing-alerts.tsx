import type { VNode } from 'preact'
import type { Alert, AlertList } from '../../../../alerting/schema.ts'
import { groupBy } from '../../../../model/lists.ts'
import { countOf } from '../../../../model/numbers.ts'
import { seriesKey } from '../../../../model/series.ts'
import { Notice } from '../../components/badge.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { isBlind, useService } from '../../state/service.ts'
import { link } from '../../state/url.ts'
import type { Query } from '../../state/use-query.ts'
import { useFilter } from '../../state/view.ts'
import { AlertItems } from './alert-list.tsx'

/** More would push the charts off the screen, just when they matter. */
const SHOWN = 3

/** The worst, as the service ranks them, and of different series before a second of any. */
function mostTelling(alerts: Alert[]): Alert[] {
  const firstOfEach = [...groupBy(alerts, seriesKey).values()].flatMap((own) => own.slice(0, 1))
  return [...new Set([...firstOfEach, ...alerts])].slice(0, SHOWN)
}

export function FiringAlerts({ query }: { query: Query<AlertList> }): VNode {
  const all = <a href={link('/alerts', { ...useFilter(), from: undefined, to: undefined })}>All alerts</a>
  const current = !isBlind(useService()) && !query.stale && !query.loading
  return (
    <Loaded query={query} height={40}>
      {({ alerts }) =>
        alerts.length === 0 ? (
          <Notice tone={current ? 'good' : 'neutral'}>
            {current ? 'No alert is firing now.' : 'Whether an alert is firing is not known.'}
          </Notice>
        ) : (
          <Panel
            title={`${countOf(alerts.length, 'alert')} firing ${current ? 'now' : 'at the last answer'}`}
            actions={all}
          >
            <AlertItems alerts={mostTelling(alerts)} />
          </Panel>
        )
      }
    </Loaded>
  )
}
