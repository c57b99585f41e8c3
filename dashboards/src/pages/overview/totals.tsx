import type { VNode } from 'preact'
import type { Rates } from '../../../../analytics/rates/schema.ts'
import { countOf, formatCount, formatMultiple, formatPercent } from '../../../../model/numbers.ts'
import { successPerAttempt, successPerCall } from '../../chart/rate-charts.ts'
import { Loaded } from '../../components/panel.tsx'
import { Stats } from '../../components/stats.tsx'
import type { Query } from '../../state/use-query.ts'

export function Totals({ query }: { query: Query<Rates> }): VNode {
  return (
    <Loaded query={query} height={90}>
      {({ rows: [total] }) =>
        total && (
          <Stats
            stats={[
              {
                label: 'Retry rate',
                value: formatPercent(total.retryRate),
                note: countOf(total.retries, 'retry', 'retries'),
              },
              { label: 'Amplification', value: formatMultiple(total.amplification), note: 'attempts per call' },
              { label: 'Recovered', value: formatCount(total.recovered), note: 'calls saved by a retry' },
              { label: 'Failed', value: formatCount(total.failed), note: 'calls that gave up' },
              {
                label: 'Success per call',
                value: formatPercent(successPerCall(total)),
                note: countOf(total.calls, 'call'),
              },
              {
                label: 'Success per attempt',
                value: formatPercent(successPerAttempt(total)),
                note: countOf(total.attempts, 'attempt'),
              },
            ]}
          />
        )
      }
    </Loaded>
  )
}
