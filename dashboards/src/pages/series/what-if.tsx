import type { VNode } from 'preact'
import type { PolicyResponse, WhatIf } from '../../../../analytics/findings/schema.ts'
import { formatCount, formatDuration, formatPercent } from '../../../../model/numbers.ts'
import { policyText } from '../../../../model/words.ts'
import { Advice } from '../../components/advice.tsx'
import { Field, Form } from '../../components/form.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { type Column, Table } from '../../components/table.tsx'
import type { Range } from '../../state/range.ts'
import { setParams, usePageUrl } from '../../state/url.ts'
import { useQuery } from '../../state/use-query.ts'
import { useAttemptFilter } from '../../state/view.ts'

type Row = PolicyResponse['recorded'] & { setting: string; change?: WhatIf }

function compared(label: string, value: (row: Row) => string, change: (whatIf: WhatIf) => string | false): Column<Row> {
  return {
    label,
    numeric: true,
    cell: (row) => (
      <>
        {value(row)}
        {row.change && <div class="hint">{change(row.change) || 'the same'}</div>}
      </>
    ),
  }
}

const COLUMNS: Column<Row>[] = [
  { label: 'Policy', cell: (row) => row.setting },
  compared(
    'Retries',
    (row) => formatCount(row.retries),
    (to) => to.retriesSaved > 0 && `${formatPercent(to.retriesSavedShare)} fewer`,
  ),
  compared(
    'Failed calls',
    (row) => formatCount(row.failed),
    (to) => to.extraFailed > 0 && `${formatCount(to.extraFailed)} more`,
  ),
  compared(
    'p95 of calls',
    (row) => formatDuration(row.p95Ms),
    (to) => (to.p95Ms === null ? 'not known' : to.p95SavedMs > 0 && `${formatDuration(to.p95SavedMs)} less`),
  ),
]

export function WhatIfPanel({ range }: { range: Range }): VNode {
  const { maxAttempts, timeBudgetMs } = usePageUrl().params
  const query = useQuery<PolicyResponse>(
    '/policy',
    { ...range, ...useAttemptFilter(), maxAttempts, timeBudgetMs },
    { freshForMs: 30_000 },
  )
  return (
    <Panel title="What if" hint="The recorded calls, replayed with fewer attempts or a shorter time budget.">
      <Form key={`${maxAttempts} ${timeBudgetMs}`} onSubmit={(values) => setParams(values)}>
        <Field label="Attempts at most" name="maxAttempts" type="number" min={1} defaultValue={maxAttempts} />
        <Field label="Time budget (ms)" name="timeBudgetMs" type="number" min={1} defaultValue={timeBudgetMs} />
        <button type="submit">Replay</button>
      </Form>
      <Loaded query={query} height={140}>
        {({ recorded, whatIf, advice, caveat, estimated }) =>
          recorded.calls === 0 ? (
            <Empty>No call finished in this range.</Empty>
          ) : (
            <>
              <Table<Row>
                label="What if"
                columns={COLUMNS}
                rowKey={(row) => row.setting}
                rows={[
                  { ...recorded, setting: 'As recorded' },
                  ...whatIf.map((change) => ({ ...recorded, ...change, setting: policyText(change), change })),
                ]}
              />
              <Advice text={advice} />
              <p class="hint">
                {caveat} {estimated && 'The counts are estimated from a sample.'}
              </p>
            </>
          )
        }
      </Loaded>
    </Panel>
  )
}
