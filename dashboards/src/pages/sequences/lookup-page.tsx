import type { VNode } from 'preact'
import type { Sequence, Sequences } from '../../../../analytics/sequences/schema.ts'
import { callExtent, extentOfAll, outermost } from '../../../../analytics/sequences/waterfall.ts'
import type { Settings } from '../../../../api/routes/settings.ts'
import { countOf, formatCount, formatDuration } from '../../../../model/numbers.ts'
import { Notice } from '../../components/badge.tsx'
import { CopyButton } from '../../components/copy.tsx'
import { Icon } from '../../components/icon.tsx'
import { Loaded, Panel } from '../../components/panel.tsx'
import { EdgeName } from '../../components/series-name.tsx'
import { Stats } from '../../components/stats.tsx'
import { Time } from '../../components/time.tsx'
import { Page } from '../../shell/page.tsx'
import { link, usePlace } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { CursorPager } from './cursor-pager.tsx'
import { ending } from './details.tsx'
import { traceLink } from './ids.ts'
import { toneOf } from './track.tsx'
import { Waterfall } from './waterfall.tsx'

const TRACE_LINKS = 3

function TraceLinks({ calls }: { calls: Sequence[] }): VNode {
  const template = useQuery<Settings>('/settings', {}, { freshForMs: Infinity }).data?.traceUrl ?? ''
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

function Summary({ calls }: { calls: Sequence[] }): VNode {
  const { start, end } = extentOfAll(calls.map(callExtent))
  const attempts = calls.flatMap((call) => call.attempts)
  const roots = outermost(calls)
  const telling =
    roots.find((call) => call.outcome !== 'success') ?? roots.find((call) => call.attemptCount > 1) ?? calls[0]
  const failures = attempts.filter((attempt) => attempt.outcome !== 'success').length
  const waitedMs = attempts.reduce((sum, attempt) => sum + (attempt.backoffMs ?? 0), 0)
  return (
    <>
      {telling && (
        <Notice tone={toneOf(telling.outcome)}>
          <b>
            <EdgeName of={telling} />
          </b>
          , {telling.operation}. {ending(telling)}
        </Notice>
      )}
      <Stats
        stats={[
          {
            label: 'Duration',
            value: formatDuration(end - start),
            note: (
              <>
                from <Time at={start} millis />
              </>
            ),
          },
          {
            label: 'Calls',
            value: formatCount(calls.length),
            note: `in ${countOf(new Set(calls.map((call) => call.service)).size, 'service')}`,
          },
          { label: 'Attempts', value: formatCount(attempts.length), note: `${formatCount(failures)} failed` },
          { label: 'Time spent waiting', value: formatDuration(waitedMs), note: 'all backoff added up' },
        ]}
      />
    </>
  )
}

function NothingFound(): VNode {
  return (
    <Panel title="No sequence has this ID">
      <p>
        Everything stored was searched for a correlation, trace or sequence ID that matches exactly. The call may not
        have been sent yet, may be older than attempts are kept, or may have been counted in a summary while its
        application was overloaded.
      </p>
    </Panel>
  )
}

export function LookupPage({ id }: { id: string }): VNode {
  const query = useQuery<Sequences>('/sequences', { correlationId: id, cursor: usePlace().params.cursor })
  const actions = (
    <>
      <CopyButton text={id} label="Copy ID" />
      {query.data && <TraceLinks calls={query.data.sequences} />}
    </>
  )
  return (
    <Page title={id} parent={{ label: 'Sequences', href: link('/sequences') }} actions={actions}>
      <Loaded query={query} height={320}>
        {({ sequences, nextCursor, truncated }) => (
          <>
            {truncated && (
              <Notice tone="warning">This ID has more attempts than one page holds, so some are left out.</Notice>
            )}
            {nextCursor && <Notice>More calls share this ID. They follow on the next page.</Notice>}
            {sequences.length === 0 ? (
              !nextCursor && <NothingFound />
            ) : (
              <>
                <Summary calls={sequences} />
                <Waterfall calls={sequences} />
              </>
            )}
            <CursorPager nextCursor={nextCursor} first="First calls" next="Later calls" />
          </>
        )}
      </Loaded>
    </Page>
  )
}
