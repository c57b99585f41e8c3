import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { distinct } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import type { AttemptFilter, GroupKey } from '../../model/series.ts'
import type { Team } from '../../model/teams.ts'
import { ceilTo, DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { teamSql } from '../patterns.ts'
import { MEASURES } from '../rollup/measures.ts'
import { type Coverage, finestAt } from '../rollup/plan.ts'
import { attemptCondition, seriesCondition } from '../series.ts'
import { attemptRows } from '../span-tables.ts'
import { join, raw, type Sql, sql, startsWithin } from '../sql.ts'
import { COUNT_COLUMNS, type FiguresRow, type Group, type StoredRow, TOTALS, toFiguresRow } from './figures-row.ts'
import { type Histograms, inBatches, PERCENTILE_COLUMNS } from './percentiles.ts'
import { groupColumn, orderTerms, type Ranking, searchCondition } from './ranking.ts'
import { rollupRows } from './rollup-rows.ts'

export interface FiguresQuery {
  /** Epoch milliseconds; `to` is excluded. */
  from: number
  to: number
  stepMs?: number | undefined
  /** With a version, as with a grouping by it, the figures reach back only as far as attempts are kept. */
  filter?: AttemptFilter | undefined
  groupBy?: readonly GroupKey[] | undefined
  /** For a grouping by team. */
  teams?: readonly Team[] | undefined
  percentiles?: boolean | undefined
  ranking?: Ranking | undefined
}

/** The range and step are the ones used: whole buckets. */
export interface Figures extends Range {
  stepMs: number | undefined
  rows: FiguresRow[]
  /** The number of rows before the limit and offset. */
  total: number
}

/** Exact figures, a row for each group and step that had attempts. They are at most a few seconds behind ingest. */
export async function readFigures(db: Database, coverage: Coverage, query: FiguresQuery): Promise<Figures> {
  const { from, to, stepMs } = widen(query, coverage)
  const { groupBy = [], filter = {}, teams = [], ranking = {} } = query
  const keys = [...(stepMs === undefined ? [] : [sql`time`]), ...groupBy.map(groupColumn)]
  const keyColumns = [
    ...(stepMs === undefined ? [] : [sql`intDiv(toUInt32(bucket), ${stepMs / 1000}) * ${stepMs} AS time`]),
    ...groupBy.map((key) => sql`${key === 'team' ? teamSql(teams) : columnOf(key)} AS ${groupColumn(key)}`),
  ]
  const select = (columns: Sql[], range: Range = { from, to }): Sql => {
    const histograms = PERCENTILE_COLUMNS.some((column) => columns.includes(column))
    const detail = { stepMs, operations: groupBy.includes('operation'), histograms }
    const source =
      filter.version !== undefined || groupBy.includes('version')
        ? rolledUpAttempts(range, stepMs, groupBy, filter)
        : rollupRows(coverage, { range, where: seriesCondition(filter), ...detail })
    return sql`WITH ${TOTALS} SELECT ${join([...keyColumns, ...columns])} FROM ${source}`
  }

  if (keys.length === 0) {
    const rows = await db.query<StoredRow>(select([...COUNT_COLUMNS, ...(query.percentiles ? PERCENTILE_COLUMNS : [])]))
    return { from, to, stepMs, rows: rows.map((row) => toFiguresRow(row, groupBy)), total: rows.length }
  }

  const { limit, offset = 0 } = ranking
  const paged = limit !== undefined || offset > 0
  const readPage = (skipped: number, most: number | undefined): Promise<StoredRow[]> =>
    db.query(sql`
      ${select([...COUNT_COLUMNS, ...(paged ? [sql`count() OVER () AS total`] : [])])}
      GROUP BY ${join(keys)} HAVING all_attempts > 0 AND ${searchCondition(ranking, groupBy)}
      ORDER BY ${join([...orderTerms(ranking, groupBy), ...keys])}
      ${most === undefined ? sql`` : sql`LIMIT ${most}`} OFFSET ${skipped}`)
  const rows = await readPage(offset, limit)
  // A page past the end has no row to carry the total.
  const [counted] = rows.length === 0 && offset > 0 ? await readPage(0, 1) : rows
  const total = counted?.total ?? rows.length

  const tupleOf = (group: Group): Sql =>
    sql`(${join(keys.map(({ text }) => sql`${group[text as keyof Group] ?? ''}`))})`
  for (const batch of inBatches(query.percentiles ? rows : [])) {
    const byTuple = new Map(batch.map((row) => [tupleOf(row).text, row]))
    const times = batch.map(({ time }) => time ?? 0)
    const range = stepMs === undefined ? undefined : { from: Math.min(...times), to: Math.max(...times) + stepMs }
    const found = await db.query<Group & Histograms>(sql`
      ${select(PERCENTILE_COLUMNS, range)}
      WHERE (${join(keys)}) IN (${join([...byTuple.keys()].map(raw))}) GROUP BY ${join(keys)}`)
    for (const row of batch) Object.assign(row, { durations: [], backoffs: [] })
    for (const one of found) Object.assign(byTuple.get(tupleOf(one).text) ?? {}, one)
  }
  return { from, to, stepMs, rows: rows.map((row) => toFiguresRow(row, groupBy)), total }
}

/** The range in whole buckets. Edges are as fine as the data that is left there, and coarser on long ranges. */
export function widen(query: FiguresQuery, coverage: Coverage): Omit<Figures, 'rows' | 'total'> {
  const firstStep = floorTo(query.from, ceilTo(query.stepMs ?? BUCKET_MS, BUCKET_MS))
  const finest = finestAt(coverage, firstStep)
  const length = query.to - query.from
  const stepMs = query.stepMs === undefined ? undefined : ceilTo(query.stepMs, finest)
  const unit = stepMs ?? (length > 2 * DAY_MS ? HOUR_MS : length > 6 * HOUR_MS ? MINUTE_MS : finest)
  const from = floorTo(query.from, unit)
  return { from, to: Math.max(ceilTo(query.to, unit), from + unit), stepMs }
}

/** The column that a key is read from. */
function columnOf(key: GroupKey): Sql {
  return raw(key === 'version' ? 'service_version' : key === 'team' ? 'service' : key)
}

/** Rows like a rollup's, made on the spot, since rollups have no version. */
function rolledUpAttempts(
  range: Range,
  stepMs: number | undefined,
  groupBy: readonly GroupKey[],
  filter: AttemptFilter,
): Sql {
  const keys = distinct(groupBy.map((key) => columnOf(key).text)).map(raw)
  const step = (stepMs ?? 0) / 1000
  const bucket = stepMs ? sql`intDiv(toUInt32(start_time), ${step}) * ${step}` : sql`materialize(0)`
  const made = MEASURES.map(({ column, ofAttempts }) => sql`${ofAttempts} AS ${raw(`made_${column}`)}`)
  const named = MEASURES.map(({ column }) => raw(`made_${column} AS ${column}`))
  return sql`(
    SELECT ${join([sql`bucket`, ...keys, ...named])} FROM (
    SELECT ${join([sql`toDateTime(${bucket}, 'UTC') AS bucket`, ...keys, ...made])}
    FROM ${attemptRows(sql`${startsWithin(range)} AND ${attemptCondition(filter)}`)}
    GROUP BY ${join([sql`bucket`, ...keys])}))`
}
