import type { VNode } from 'preact'
import type { Impact } from '../../../../analytics/incidents/schema.ts'
import {
  countOf,
  formatCount,
  formatDuration,
  formatFailed,
  formatMultiple,
  formatPercent,
  NO_VALUE,
} from '../../../../model/numbers.ts'
import { edgeKey } from '../../../../model/series.ts'
import { shownName } from '../../../../model/words.ts'
import { Badge, Notice } from '../../components/badge.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { SeriesLink } from '../../components/series-name.tsx'
import { Stats } from '../../components/stats.tsx'
import { usePage } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { stopReasonLabel } from '../../format/words.ts'
import type { Range } from '../../state/range.ts'
import { link } from '../../state/url.ts'
import { filterOf } from '../../state/view.ts'

export function formatExtraLoad(extraLoad: number | null): string {
  return extraLoad === null ? NO_VALUE : `+${formatPercent(extraLoad < 0.1 ? extraLoad : Number(extraLoad.toFixed(2)))}`
}

export function ImpactStats({ impact }: { impact: Impact }): VNode {
  if (impact.calls === null || impact.retries === null) {
    return <Notice>The impact of this incident is not yet known.</Notice>
  }
  const [leading] = Object.entries(impact.stopReasons).sort(([, a], [, b]) => b - a)
  return (
    <Stats
      stats={[
        {
          label: 'Likely origin',
          value: impact.origin ? shownName(impact.origin.dependency) : NO_VALUE,
          note: impact.origin ? 'deepest to fail first' : 'nothing out of the ordinary',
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
          value: formatFailed(impact),
          note: leading
            ? `most often: ${stopReasonLabel(leading[0]).toLowerCase()}`
            : impact.unfinished
              ? 'some have no known ending'
              : undefined,
        },
        {
          label: 'Time spent waiting',
          value: impact.waitedMs === null ? 'Unknown' : formatDuration(impact.waitedMs),
          note: 'all backoff added up',
        },
      ]}
    />
  )
}

export function OriginAndChain({ impact: { origin, chain, calls }, range }: { impact: Impact; range: Range }): VNode {
  const { shown, pager } = usePage(chain, 'chainPage')
  return (
    <Panel title="Origin and chain of calls" hint="Outermost caller first, with the attempts per call at each step.">
      {origin && (
        <p>
          <b>{shownName(origin.dependency)}</b> {origin.beganEarlier ? 'was already failing at' : 'began to fail at'}{' '}
          <Time at={origin.firstFailureAt} />
          {origin.leadingError && (
            <>
              , mostly with <code>{origin.leadingError}</code>
            </>
          )}
          . {origin.reason}
        </p>
      )}
      {chain.length === 0 && (
        <Empty>{calls === null ? 'Not yet known.' : 'No series did clearly worse than usual.'}</Empty>
      )}
      <ol class="chain">
        {shown.map((edge) => {
          const atOrigin = edge.dependency === origin?.dependency && edge.environment === origin.environment
          return (
            <li
              key={edgeKey(edge)}
              class={atOrigin ? 'critical' : 'neutral'}
              style={{ marginLeft: `${Math.min(edge.depth, 6) * 18}px` }}
            >
              <div>
                <SeriesLink of={edge} range={range} /> {atOrigin && <Badge tone="critical">Origin</Badge>}
                <p class="hint">
                  {countOf(edge.calls, 'call')} · {formatCount(edge.recovered)} recovered ·{' '}
                  <a href={link('/sequences', { ...filterOf(edge), ...range, outcome: 'gave_up' })}>
                    {formatCount(edge.failed)} failed
                  </a>
                </p>
              </div>
              <div class="chain-multiple">
                <b>{formatMultiple(edge.multiple)}</b>
                {edge.depth > 0 && <span class="hint">{formatMultiple(edge.cumulativeMultiple)} in all</span>}
              </div>
            </li>
          )
        })}
      </ol>
      {pager}
    </Panel>
  )
}
