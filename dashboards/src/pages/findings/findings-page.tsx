import type { VNode } from 'preact'
import type { Finding, FindingsResponse } from '../../../../analytics/findings/schema.ts'
import { countOf, formatCount, formatPercent } from '../../../../model/numbers.ts'
import { Filters } from '../../components/filters.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { usePage } from '../../components/table.tsx'
import { Page } from '../../shell/page.tsx'
import type { Range } from '../../state/range.ts'
import { useQuery } from '../../state/use-query.ts'
import { useAttemptFilter, useRange } from '../../state/view.ts'
import { FindingItem } from './finding-item.tsx'
import { Gaps } from './gaps.tsx'

export function FindingItems({ findings, pageParam }: { findings: Finding[]; pageParam: string }): VNode {
  const { shown, pager } = usePage(findings, pageParam)
  return (
    <>
      <ul class="items">
        {shown.map((finding) => (
          <FindingItem key={finding.id} finding={finding} />
        ))}
      </ul>
      {pager}
    </>
  )
}

function describeReview({ findings, reviewed }: FindingsResponse): string {
  const sample = reviewed.share < 1 ? `${formatPercent(reviewed.share)} of ` : ''
  return `${countOf(findings.length, 'finding')} from ${sample}${countOf(reviewed.attempts, 'attempt')}.`
}

function nothingFound({ attempts, complete }: FindingsResponse['reviewed']): string {
  if (!complete) return 'Nothing was found in the part that could be read.'
  if (attempts === 0) return 'There are no attempts to judge in this range.'
  return 'No fault shows in these retries. A finding needs enough of them as evidence.'
}

export function FindingsPanel({ title, range }: { title: string; range: Range }): VNode {
  const query = useQuery<FindingsResponse>('/findings', { ...range, ...useAttemptFilter() }, { freshForMs: 30_000 })
  return (
    <Panel title={title} hint={query.data && describeReview(query.data)}>
      <Loaded query={query}>
        {({ findings, muted, reviewed }) => (
          <>
            <Gaps gaps={reviewed.gaps} />
            {findings.length === 0 && <Empty>{nothingFound(reviewed)}</Empty>}
            <FindingItems findings={findings} pageParam="findingPage" />
            {muted.length > 0 && (
              <details>
                <summary>{formatCount(muted.length)} muted in the configuration</summary>
                <FindingItems findings={muted} pageParam="mutedPage" />
              </details>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  )
}

export function FindingsPage(): VNode {
  const range = useRange()
  return (
    <Page
      title="Findings"
      subtitle="What is wrong with your retries, and what to set instead."
      range={range}
      readsAttempts
    >
      <Filters range={range} versions />
      <FindingsPanel title="Most harmful first" range={range} />
    </Page>
  )
}
