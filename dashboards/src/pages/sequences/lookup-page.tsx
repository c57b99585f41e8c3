import type { VNode } from 'preact'
import type { Sequence, Sequences, SequenceTotals } from '../../../../analytics/sequences/schema.ts'
import { callKey } from '../../../../analytics/sequences/waterfall.ts'
import { countOf, formatCount, formatDuration } from '../../../../model/numbers.ts'
import { Notice } from '../../components/badge.tsx'
import { CopyButton } from '../../components/copy.tsx'
import { CsvLink } from '../../components/csv-link.tsx'
import { Icon } from '../../components/icon.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { EdgeName } from '../../components/series-name.tsx'
import { Stats } from '../../components/stats.tsx'
import { Time } from '../../components/time.tsx'
import { Page } from '../../shell/page.tsx'
import { useService } from '../../state/service.ts'
import { FIRST_PAGE, link, linkHere, usePageUrl } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { CursorPager } from './cursor-pager.tsx'
import { ending } from './details.tsx'
import { traceLink } from './ids.ts'
import { toneOf } from './track.tsx'
import { Waterfall } from './waterfall.tsx'

const TRACE_LINKS = 3

function TraceLinks({ calls }: { calls: Sequence[] }): VNode {
  const template = useService().settings?.traceUrl ?? ''
  const traceIds = [...new Set(calls.map((call) => call.traceId))].slice(0, TRACE_LINKS)
  return (
    <>
      {traceIds.map((traceId) => {
        const href = traceLink(template, traceId)
        return (
          href && (
            <a key={traceId} class="button" href={href} target="_blank" rel="noreferrer">
              <Icon name="external" />
              Open trace {traceIds.length > 1 && traceId.slice(0, 8)}
            </a>
          )
        )
      })}
    </>
  )
}

function Summary({ totals, calls }: { totals: SequenceTotals; calls: Sequence[] }): VNode {
  const { worst, complete } = totals
  const onThisPage = calls.some((call) => callKey(call) === callKey(worst))
  const atLeast = (count: number): string => `${formatCount(count)}${complete ? '' : '+'}`
  return (
    <>
      <Notice tone={complete || worst.outcome !== 'success' ? toneOf(worst.outcome) : 'info'}>
        <b>
          <EdgeName of={worst} />
        </b>
        , {worst.operation}. {ending(worst)}{' '}
        {!onThisPage && (
          <a href={linkHere({ ...FIRST_PAGE, open: callKey(worst), call: undefined, attempt: undefined })}>
            Open that call
          </a>
        )}
      </Notice>
      {!complete && (
        <Notice tone="warning">This ID has too many calls to add up. The totals are of its first ones.</Notice>
      )}
      <Stats
        stats={[
          {
            label: 'Duration',
            value: formatDuration(totals.durationMs),
            note: (
              <>
                from <Time at={totals.startTime} millis />
              </>
            ),
          },
          {
            label: 'Calls',
            value: atLeast(totals.calls),
            note: `in ${countOf(totals.services, 'service')}; ${atLeast(totals.failed)} gave up`,
          },
          { label: 'Attempts', value: atLeast(totals.attempts), note: `${atLeast(totals.failedAttempts)} failed` },
          {
            label: 'Time spent waiting',
            value: totals.waitedMs === null ? 'Unknown' : formatDuration(totals.waitedMs),
            note: 'all backoff added up',
          },
        ]}
      />
    </>
  )
}

function NothingFound(): VNode {
  const keptFrom = useService().status?.attemptsFrom
  return (
    <Panel title="No sequence has this ID">
      <p>
        Everything stored was searched for this correlation, trace or sequence ID.{' '}
        {keptFrom && (
          <>
            Stored attempts reach back to <Time at={keptFrom} />.{' '}
          </>
        )}
        If all of a request's calls succeeded at the first attempt, they may have been counted in a summary, which has
        no ID. The calls may also not have been sent yet.
      </p>
    </Panel>
  )
}

export function LookupPage({ id }: { id: string }): VNode {
  const { cursor, before, open } = usePageUrl().params
  const query = useQuery<Sequences>('/sequences', { correlationId: id, totals: true, cursor, before, call: open })
  const actions = (
    <>
      <CopyButton text={id} label="Copy ID" />
      <CsvLink path="/sequences" params={{ correlationId: id, limit: 1000 }} title="Up to 1,000 calls" />
      {query.data && <TraceLinks calls={query.data.sequences} />}
    </>
  )
  return (
    <Page title={id} parent={{ label: 'Sequences', href: link('/sequences') }} actions={actions}>
      <Loaded query={query} height={320}>
        {(page) => (
          <>
            {page.totals && <Summary totals={page.totals} calls={page.sequences} />}
            {page.truncated && (
              <Notice tone="warning">This ID has more attempts than one page holds, so some are left out.</Notice>
            )}
            {(page.nextCursor || page.previousCursor) && (
              <Notice>
                The waterfall shows {countOf(page.sequences.length, 'call')}. The rest are on other pages.
              </Notice>
            )}
            {page.sequences.length > 0 && <Waterfall calls={page.sequences} />}
            {!page.totals && <NothingFound />}
            <CursorPager page={page} labels={['First calls', 'Earlier calls', 'Later calls']} />
          </>
        )}
      </Loaded>
    </Page>
  )
}
