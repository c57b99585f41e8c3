import type { VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import type { Alert } from '../../../../alerting/schema.ts'
import type { RatesRow } from '../../../../analytics/rates/schema.ts'
import { errorRate, LOW_QUOTA, SORT_KEYS, type SortKey } from '../../../../model/figures.ts'
import {
  countOf,
  formatCount,
  formatFailed,
  formatMultiple,
  formatPercent,
  NO_VALUE,
} from '../../../../model/numbers.ts'
import { type OperationSeries, SERIES_KEYS, seriesKey } from '../../../../model/series.ts'
import { Sparkline } from '../../chart/sparkline.tsx'
import { Badge } from '../../components/badge.tsx'
import { Meter } from '../../components/bars.tsx'
import { CsvLink } from '../../components/csv-link.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { SeriesLink } from '../../components/series-name.tsx'
import { type Column, PAGE_SIZE, Table, usePageNumber, usePager } from '../../components/table.tsx'
import { parseTime, type Range } from '../../state/range.ts'
import { toBuckets, useRates } from '../../state/rates.ts'
import { setParams, usePageUrl } from '../../state/url.ts'
import { filterOf, useAttemptFilter } from '../../state/view.ts'
import { type AlertFinder, alertFinder } from './worst.ts'

type Row = RatesRow & OperationSeries

const TYPING_PAUSE_MS = 200
const SPARKLINE_POINTS = 40
const SPARKLINE_STEPS_S = [10, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400]

/** Each visible row asks for its own, so the cost does not grow with the number of series. */
function Trend({ row, range }: { row: Row; range: Range }): VNode {
  const seconds = (parseTime(range.to, 'utc') - parseTime(range.from, 'utc')) / 1000
  const step = SPARKLINE_STEPS_S.find((one) => seconds / one <= SPARKLINE_POINTS) ?? SPARKLINE_STEPS_S.at(-1) ?? 0
  const { version } = useAttemptFilter()
  const freshForMs = Math.min(step * 500, 60_000)
  const { data, error } = useRates({ ...range, ...filterOf(row), version, step: `${step}s` }, freshForMs)
  if (!data)
    return (
      <span class="sparkline hint" title={error?.message}>
        {error && 'Not loaded'}
      </span>
    )
  return <Sparkline rates={toBuckets(data).rows.map((bucket) => bucket?.retryRate ?? null)} />
}

function Quota({ level }: { level: number | null }): VNode {
  if (level === null) return <span class="hint">{NO_VALUE}</span>
  return (
    <>
      {formatPercent(Math.round(level * 100) / 100)}{' '}
      <Meter share={level} tone={level < LOW_QUOTA ? 'critical' : 'good'} />
    </>
  )
}

function figure(
  label: string,
  id: SortKey,
  by: (row: Row) => number | null,
  format = formatCount,
  minor = true,
): Column<Row> {
  return { label, numeric: true, minor, sort: { id }, cell: (row) => format(by(row)) }
}

function columnsFor(range: Range, alertOn: AlertFinder): Column<Row>[] {
  return [
    {
      label: 'Series',
      sort: { id: 'name', ascending: true },
      cell: (row) => {
        const alert = alertOn(row)
        return (
          <>
            <SeriesLink of={row} /> {alert && <Badge tone={alert.severity}>Firing</Badge>}
          </>
        )
      },
    },
    { label: 'Retry rate over time', minor: true, cell: (row) => <Trend row={row} range={range} /> },
    figure('Retry rate', 'retryRate', (row) => row.retryRate, formatPercent, false),
    {
      ...figure('Error rate', 'errorRate', errorRate, formatPercent),
      hint: 'Failed attempts, less permanent errors and aborts',
    },
    figure('Amplification', 'amplification', (row) => row.amplification, formatMultiple),
    figure('Calls', 'calls', (row) => row.calls),
    figure('Recovered', 'recovered', (row) => row.recovered),
    { ...figure('Failed', 'failed', (row) => row.failed, formatCount, false), cell: formatFailed },
    {
      label: 'Lowest quota',
      numeric: true,
      minor: true,
      sort: { id: 'quota', ascending: true },
      cell: (row) => <Quota level={row.quotaLevel} />,
    },
  ]
}

/** Follows `text` once it has stopped changing, so that a search is not sent for each key. */
function useSettled(text: string): string {
  const [settled, setSettled] = useState(text)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [text])
  return settled
}

export function SeriesTable({ range, firing }: { range: Range; firing?: Alert[] }): VNode {
  const { sort: asked = '', q = '' } = usePageUrl().params
  const sort = SORT_KEYS.some((key) => key === asked.replace(/^-/, '')) ? asked : ''
  const question = {
    ...range,
    ...useAttemptFilter(),
    groupBy: SERIES_KEYS.join(','),
    sort: sort || (range.to === 'now' ? 'firing' : 'worst'),
    search: useSettled(q) || undefined,
  }
  const offset = (usePageNumber() - 1) * PAGE_SIZE
  const query = useRates({ ...question, limit: PAGE_SIZE, offset })
  const { rows = [], total = 0 } = query.data ?? {}
  const { start, pager } = usePager(total)
  const pastEnd = query.data !== undefined && !query.loading && start < offset
  useEffect(() => {
    if (pastEnd) setParams({ page: start / PAGE_SIZE + 1 }, 'replace')
  }, [pastEnd])
  const alertOn = useMemo(() => alertFinder(firing ?? []), [firing])
  const columns = columnsFor(range, alertOn)
  const actions = (
    <>
      <CsvLink path="/rates" params={{ ...question, percentiles: false }} />
      {sort && (
        <button type="button" onClick={() => setParams({ sort: undefined, page: undefined }, 'replace')}>
          Worst first
        </button>
      )}
      <input
        type="search"
        aria-label="Search the series"
        placeholder="Search the series"
        maxLength={200}
        value={q}
        onInput={({ currentTarget }) => setParams({ q: currentTarget.value || undefined, page: undefined }, 'replace')}
      />
    </>
  )
  const order = sort ? '' : ', worst first: firing alerts, then the share of attempts that failed or were retries'
  return (
    <Panel title="Series" hint={query.data && `${countOf(total, 'series', 'series')}${order}.`} actions={actions}>
      <Loaded query={query} height={200}>
        {() =>
          total === 0 ? (
            <Empty>
              {question.search ? 'No series matches that search.' : 'There were no attempts in this range.'}
            </Empty>
          ) : (
            <>
              <Table label="Series" columns={columns} rows={rows as Row[]} rowKey={seriesKey} sort={sort} />
              {pager}
            </>
          )
        }
      </Loaded>
    </Panel>
  )
}
