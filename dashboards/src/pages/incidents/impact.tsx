import type { VNode } from 'preact'
import type { Impact } from '../../../../analytics/incidents/schema.ts'
import {
  countOf,
  formatCount,
  formatDuration,
  formatMultiple,
  formatPercent,
  NO_VALUE,
} from '../../../../model/numbers.ts'
import { shownName } from '../../../../model/words.ts'
import { Badge } from '../../components/badge.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { SeriesLink, seriesKey } from '../../components/series-name.tsx'
import { Stats } from '../../components/stats.tsx'
import { usePage } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { stopReasonLabel } from '../../format/words.ts'
import type { Range } from '../../state/range.ts'

export function formatExtraLoad(extraLoad: number | null): string {
  return extraLoad === null ? NO_VALUE : `+${formatPercent(extraLoad < 0.1 ? extraLoad : Number(extraLoad.toFixed(2)))}`
}

export function ImpactStats({ impact }: { impact: Impact }): VNode {
  const [leading] = Object.entries(impact.stopReasons).sort(([, a], [, b]) => b - a)
  return (
    <Stats
      stats={[
        {
          label: 'Likely origin',
          value: impact.origin ? shownName(impact.origin.dependency) : NO_VALUE,
          note: 'deepest to fail first',
        },
        {
          label: 'Extra load',
          value: formatExtraLoad(impact.extraLoad),
          note: `${countOf(impact.retries, 'retry', 'retries')} on ${countOf(impact.calls, 'call')}`,
        },
        { label: 'Peak retry rate', value: formatPercent(impact.peakRetryRate), note: 'of attempts' },
        { label: 'Calls recovered', value: formatCount(impact.recovered), note: 'saved by a retry' },
        {
          label: 'Calls failed',
          value: formatCount(impact.failed),
          note: leading && `most often: ${stopReasonLabel(leading[0]).toLowerCase()}`,
        },
        { label: 'Time spent waiting', value: formatDuration(impact.waitedMs), note: 'all backoff added up' },
      ]}
    />
  )
}

export function OriginAndChain({ impact: { origin, chain }, range }: { impact: Impact; range: Range }): VNode {
  const { shown, pager } = usePage(chain, 'hopPage')
  return (
    <Panel title="Origin and chain of calls" hint="Outermost caller first, with the attempts per call at each hop.">
      {origin && (
        <p>
          <b>{shownName(origin.dependency)}</b> first failed at <Time at={origin.firstFailureAt} clock />
          {origin.leadingError && (
            <>
              , mostly with <code>{origin.leadingError}</code>
            </>
          )}
          . {origin.reason}
        </p>
      )}
      {chain.length === 0 && <Empty>No call was affected.</Empty>}
      <ol class="chain">
        {shown.map((hop) => {
          const atOrigin = hop.dependency === origin?.dependency && hop.environment === origin.environment
          return (
            <li
              key={seriesKey(hop)}
              class={atOrigin ? 'critical' : 'neutral'}
              style={{ marginLeft: `${Math.min(hop.depth, 6) * 18}px` }}
            >
              <div>
                <SeriesLink of={hop} range={range} /> {atOrigin && <Badge tone="critical">Origin</Badge>}
                <p class="hint">
                  {countOf(hop.calls, 'call')} · {formatCount(hop.recovered)} recovered · {formatCount(hop.failed)}{' '}
                  failed
                </p>
              </div>
              <div class="chain-multiple">
                <b>{formatMultiple(hop.multiple)}</b>
                {hop.depth > 0 && <span class="hint">{formatMultiple(hop.cumulativeMultiple)} in all</span>}
              </div>
            </li>
          )
        })}
      </ol>
      {pager}
    </Panel>
  )
}
