import type { VNode } from 'preact'
import type { Rates } from '../../../../analytics/rates/schema.ts'
import { successPerAttempt, successPerCall } from '../../../../model/figures.ts'
import { countOf, formatCount, formatFailed, formatMultiple, formatPercent } from '../../../../model/numbers.ts'
import { MINUTE_MS } from '../../../../model/time.ts'
import { Loaded } from '../../components/panel.tsx'
import { Stats } from '../../components/stats.tsx'
import { Time } from '../../components/time.tsx'
import { parseTime, type Range } from '../../state/range.ts'
import type { Query } from '../../state/use-query.ts'

/** Long ranges are counted in whole minutes or hours, which can be more than was asked for. */
function Widened({ asked, from, to }: { asked: Range; from: string; to: string }): VNode | null {
  const before = parseTime(asked.from, 'utc') - Date.parse(from)
  const after = Math.min(Date.parse(to), Date.now()) - parseTime(asked.to, 'utc')
  if (Math.max(before, after) < 2 * MINUTE_MS) return null
  return (
    <p class="hint">
      These figures are for whole hours, from <Time at={from} /> to <Time at={to} />.
    </p>
  )
}

export function Totals({ query, range }: { query: Query<Rates>; range: Range }): VNode {
  return (
    <Loaded query={query} height={90}>
      {({ rows: [total], from, to }) =>
        total && (
          <>
            <Stats
              stats={[
                {
                  label: 'Retry rate',
                  value: formatPercent(total.retryRate),
                  note: countOf(total.retries, 'retry', 'retries'),
                },
                { label: 'Amplification', value: formatMultiple(total.amplification), note: 'attempts per call' },
                { label: 'Recovered', value: formatCount(total.recovered), note: 'calls saved by a retry' },
                {
                  label: 'Failed',
                  value: formatFailed(total),
                  note: `calls that gave up${total.unfinished > 0 ? ', or may have' : ''}`,
                },
                {
                  label: 'Success per call',
                  value: formatPercent(successPerCall(total)),
                  note: `${countOf(total.calls, 'call')}${total.unfinished > 0 ? `, ${formatCount(total.unfinished)} with no known ending` : ''}`,
                },
                {
                  label: 'Success per attempt',
                  value: formatPercent(successPerAttempt(total)),
                  note: countOf(total.attempts, 'attempt'),
                },
              ]}
            />
            {!query.loading && <Widened asked={range} from={from} to={to} />}
          </>
        )
      }
    </Loaded>
  )
}
