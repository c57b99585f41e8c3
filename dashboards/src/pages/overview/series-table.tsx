import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { Alert } from '../../../../alerting/schema.ts'
import type { RatesRow } from '../../../../analytics/rates/schema.ts'
import { errorRate } from '../../../../model/figures.ts'
import { countOf, formatCount, formatMultiple, formatPercent, NO_VALUE } from '../../../../model/numbers.ts'
import { SERIES_KEYS } from '../../../../model/series.ts'
import { type Named, searchable, seriesText } from '../../../../model/words.ts'
import { Sparkline } from '../../chart/sparkline.tsx'
import { Badge } from '../../components/badge.tsx'
import { Meter } from '../../components/bars.tsx'
import { CsvLink } from '../../components/csv-link.tsx'
import { Empty, Loaded, Panel } from '../../components/panel.tsx'
import { SeriesLink, seriesKey } from '../../components/series-name.tsx'
import { type Column, PagedTable, sortRows } from '../../components/table.tsx'
import { parseMoment, type Range } from '../../state/range.ts'
import { toBuckets, useRates } from '../../state/rates.ts'
import { setParams, usePlace } from '../../state/url.ts'
import { filterOf, useAttemptFilter } from '../../state/view.ts'
import { type AlertFinder, alertFinder, badness } from './worst.ts'

type Row = RatesRow & Named

/** Where the built-in rule warns. */
const LOW_QUOTA = 0.5
const SPARKLINE_POINTS = 40
const SPARKLINE_STEPS_S = [10, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400]

/** Each visible row asks for its own, so the cost does not grow with the number of series. */
function Trend({ row, range }: { row: Row; range: Range }): VNode {
  const seconds = (parseMoment(range.to, 'utc') - parseMoment(range.from, 'utc')) / 1000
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
  id: string,
  by: (row: Row) => number | null,
  format = formatCount,
  minor = true,
): Column<Row> {
  return { label, numeric: true, minor, sort: { id, by }, cell: (row) => format(by(row)) }
}

function columnsFor(range: Range, alertOn: AlertFinder): Column<Row>[] {
  return [
    {
      label: 'Series',
      sort: { id: 'series', by: seriesText, ascending: true },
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
    figure('Failed', 'failed', (row) => row.failed, formatCount, false),
    {
      label: 'Lowest quota',
      numeric: true,
      minor: true,
      sort: { id: 'quota', by: (row) => row.quotaLevel, ascending: true },
      cell: (row) => <Quota level={row.quotaLevel} />,
    },
  ]
}

export function SeriesTable({ range, firing }: { range: Range; firing?: Alert[] }): VNode {
  const { sort = '', q = '' } = usePlace().params
  const question = { ...range, ...useAttemptFilter(), groupBy: SERIES_KEYS.join(',') }
  const query = useRates(question)
  const alertOn = useMemo(() => alertFinder(firing ?? []), [firing])
  const columns = columnsFor(range, alertOn)
  const worstFirst = useMemo(
    () =>
      ((query.data?.rows ?? []) as Row[])
        .map((row) => ({
          row,
          score: badness(row, alertOn(row)),
          text: searchable(`${seriesText(row)} ${row.environment}`),
        }))
        .sort((a, b) => b.score - a.score),
    [query.data, alertOn],
  )
  const rows = useMemo(() => {
    const words = searchable(q).split(/\s+/)
    const matching = worstFirst.filter(({ text }) => words.every((word) => text.includes(word))).map(({ row }) => row)
    return sortRows(matching, columns, sort)
  }, [worstFirst, sort, q])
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
        value={q}
        onInput={({ currentTarget }) => setParams({ q: currentTarget.value || undefined, page: undefined }, 'replace')}
      />
    </>
  )
  const order = sort ? '' : ', worst first: firing alerts, then the share of attempts that failed or were retries'
  return (
    <Panel title="Series" hint={query.data && `${countOf(rows.length, 'series', 'series')}${order}.`} actions={actions}>
      <Loaded query={query} height={200}>
        {() =>
          rows.length === 0 ? (
            <Empty>{q ? 'No series matches that search.' : 'There were no attempts in this range.'}</Empty>
          ) : (
            <PagedTable label="Series" columns={columns} rows={rows} rowKey={seriesKey} sort={sort} />
          )
        }
      </Loaded>
    </Panel>
  )
}
