import type { VNode } from 'preact'
import type { RatesRow } from '../../../../analytics/rates/schema.ts'
import { errorRate } from '../../../../model/figures.ts'
import { formatCount, formatMultiple, formatPercent } from '../../../../model/numbers.ts'
import { shownName } from '../../../../model/words.ts'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { type Column, PagedTable } from '../../components/table.tsx'
import type { Range } from '../../state/range.ts'
import { useRates } from '../../state/rates.ts'
import { FIRST_PAGE, linkHere } from '../../state/url.ts'
import { useAttemptFilter } from '../../state/view.ts'

const COLUMNS: Column<RatesRow>[] = [
  {
    label: 'Team',
    cell: ({ team = '' }) => (
      <a href={linkHere({ team, ...FIRST_PAGE })}>
        <bdi>{shownName(team)}</bdi>
      </a>
    ),
  },
  { label: 'Retry rate', numeric: true, cell: (row) => formatPercent(row.retryRate) },
  { label: 'Error rate', numeric: true, cell: (row) => formatPercent(errorRate(row)) },
  { label: 'Amplification', numeric: true, minor: true, cell: (row) => formatMultiple(row.amplification) },
  { label: 'Calls', numeric: true, minor: true, cell: (row) => formatCount(row.calls) },
]

export function TeamsTable({ range }: { range: Range }): VNode {
  const query = useRates({ ...range, ...useAttemptFilter(), groupBy: 'team', sort: 'worst' })
  return (
    <Panel title="Teams" hint="The calls that each team's services make, worst first.">
      <Loaded query={query}>
        {({ rows }) =>
          rows.length === 0 ? (
            <Empty>No team made a call in this range.</Empty>
          ) : (
            <PagedTable
              label="Teams"
              columns={COLUMNS}
              rows={rows}
              rowKey={({ team = '' }) => team}
              pageParam="teamPage"
            />
          )
        }
      </Loaded>
    </Panel>
  )
}
