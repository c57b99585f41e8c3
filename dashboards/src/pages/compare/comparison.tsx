import type { VNode } from 'preact'
import type { Comparison, ComparisonRow, Verdict, VersionFigures } from '../../../../analytics/compare/schema.ts'
import { type Formatter, formatCount, formatPercent } from '../../../../model/numbers.ts'
import { shownName } from '../../../../model/words.ts'
import { Badge, Notice, type Tone } from '../../components/badge.tsx'
import { Empty, Panel } from '../../components/panel.tsx'
import { type Column, PagedTable } from '../../components/table.tsx'
import { Time } from '../../components/time.tsx'
import { sentenceCase } from '../../format/words.ts'
import { link } from '../../state/url.ts'
import { FindingItems } from '../findings/findings-page.tsx'
import { Gaps } from '../findings/gaps.tsx'

const TONES: Record<Verdict, Tone> = { worse: 'critical', unknown: 'neutral', same: 'good', better: 'good' }

function both(label: string, key: keyof VersionFigures, format: Formatter, minor = false): Column<ComparisonRow> {
  return {
    label,
    numeric: true,
    minor,
    cell: (row) => (
      <>
        {format(row.candidate[key])}
        <div class="hint">was {format(row.baseline[key])}</div>
      </>
    ),
  }
}

function columnsOf({ service, from, to }: Comparison): Column<ComparisonRow>[] {
  return [
    {
      label: 'Dependency',
      cell: ({ environment, dependency, verdict, reason, overlap }) => (
        <>
          <a href={link('/series', { environment, service, dependency, from, to })}>{shownName(dependency)}</a>{' '}
          <span class="hint">{environment}</span> <Badge tone={TONES[verdict]}>{sentenceCase(verdict)}</Badge>
          <div class="hint">
            {reason} {overlap ? 'Measured while both ran.' : 'Measured over the whole range.'}
          </div>
        </>
      ),
    },
    both('Calls', 'calls', formatCount, true),
    both('Retry rate', 'retryRate', formatPercent),
    both('Failed calls', 'failureRate', formatPercent),
  ]
}

export function ComparisonView({ comparison, stale }: { comparison: Comparison; stale?: boolean }): VNode {
  const { from, to, baseline, candidate, verdict, summary, rows, newFindings, reviewed } = comparison
  const range = (
    <>
      {candidate} against {baseline}, from <Time at={from} /> to <Time at={to} />.
    </>
  )
  return (
    <div class="stack">
      <Notice tone={stale && verdict !== 'worse' ? 'neutral' : TONES[verdict]}>
        <b>{sentenceCase(verdict)}.</b> {summary}
      </Notice>
      {rows.length > 0 && (
        <Panel title="By dependency" hint={range}>
          <PagedTable
            label="Dependencies"
            columns={columnsOf(comparison)}
            rows={rows}
            rowKey={(row) => JSON.stringify([row.environment, row.dependency])}
          />
        </Panel>
      )}
      {reviewed.attempts > 0 && (
        <Panel title="New findings" hint={`Found in ${candidate}, and not in ${baseline}.`}>
          <Gaps gaps={reviewed.gaps} />
          {newFindings.length === 0 && <Empty>None was found.</Empty>}
          <FindingItems findings={newFindings} pageParam="findingPage" />
        </Panel>
      )}
    </div>
  )
}
