import type { Rates } from '../../analytics/rates/schema.ts'
import { formatCount, formatFailed, formatMultiple, formatPercent } from '../../model/numbers.ts'
import { GROUP_KEYS } from '../../model/series.ts'
import { shownName } from '../../model/words.ts'
import { type Column, table, utcTime } from '../client/text.ts'

type Row = Rates['rows'][number]

const FIGURES: Column<Row>[] = [
  { title: 'CALLS', cell: (row) => formatCount(row.calls), right: true },
  { title: 'RETRIES', cell: (row) => formatCount(row.retries), right: true },
  { title: 'RETRY RATE', cell: (row) => formatPercent(row.retryRate), right: true },
  { title: 'AMPLIFICATION', cell: (row) => formatMultiple(row.amplification), right: true },
  { title: 'RECOVERED', cell: (row) => formatCount(row.recovered), right: true },
  { title: 'FAILED', cell: formatFailed, right: true },
  { title: 'LOWEST QUOTA', cell: (row) => formatPercent(row.quotaLevel), right: true },
]

export function ratesView({ from, to, rows, total }: Rates): string[] {
  const range = `${utcTime(from)} to ${utcTime(to)}`
  if (rows.every((row) => row.attempts === 0)) return [`No attempts from ${range}.`]
  const time: Column<Row>[] = rows[0]?.time ? [{ title: 'TIME', cell: (row) => utcTime(row.time ?? '') }] : []
  const names = GROUP_KEYS.filter((key) => rows.some((row) => row[key])).map(
    (key): Column<Row> => ({ title: key.toUpperCase(), cell: (row) => shownName(row[key] ?? '') }),
  )
  const more =
    total > rows.length ? [`${formatCount(rows.length)} of ${formatCount(total)} rows. Raise --limit for more.`] : []
  return [range, '', ...table(rows, [...time, ...names, ...FIGURES]), ...more]
}
