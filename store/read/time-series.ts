import { BUCKET_MS, STOP_REASONS } from '@retrylens/sdk/attributes'
import type { Series } from '../../model/series.ts'
import { type Column, type Grid, TimeSeries } from '../../model/time-series.ts'
import type { Database } from '../database.ts'
import type { Store } from '../index.ts'
import { millisecondsOfBinSql } from '../rollup/histogram.ts'
import { EDGE_COLUMNS, edgeCondition, SERIES_COLUMNS } from '../series.ts'
import { join, raw, type Sql, sql } from '../sql.ts'
import { rollupRows } from './rollup-rows.ts'

/** Which series are worth reading slot by slot. */
export interface Selection {
  /** Those where this is above 0 in some bucket. Build it from `columnSql`. */
  score: Sql
  /** Whether a long bucket's score stands for those of the short ones in it, so that fewer can be read. */
  additive: boolean
  /** And these edges, whatever their score. */
  always: readonly Series[]
  /** Of all those, this many with the highest sum of scores. */
  limit?: number
}

export interface TimeSeriesQuery {
  grid: Grid
  columns: readonly Column[]
  /** `edge` takes a service's operations on one dependency together, and `all` gives a single time series. */
  by: 'operation' | 'edge' | 'all'
  /** A condition on the four names of a series. */
  where: Sql
  only?: Selection
}

const KEYS = {
  operation: SERIES_COLUMNS,
  edge: EDGE_COLUMNS,
  all: sql`whole`,
}

const EXPRESSIONS: Partial<Record<Column, Sql>> = {
  retries: sql`attempts - calls`,
  failed: raw(STOP_REASONS.map((reason) => `stop_${reason}`).join(' + ')),
  waitedMs: sql`waited_ms`,
  quotaLevel: sql`ifNull(toFloat64(quota_level), inf)`,
  longestMs: millisecondsOfBinSql(sql`arrayMax(duration_bins)`),
}

/** A column's value in one row of a rollup. Without a quota, `quotaLevel` is infinite. */
export function columnSql(column: Column): Sql {
  return sql`(${EXPRESSIONS[column] ?? raw(column.replace(':', '_'))})`
}

/** A column's aggregate and its argument. The quota is turned over, so that 0 stands for none, as in an empty slot. */
function measureOf(column: Column): [aggregate: string, of: string] {
  if (column === 'quotaLevel') return ['max', 'ifNull(2 - toFloat64(quota_level), 0)']
  return [column === 'longestMs' ? 'max' : 'sum', columnSql(column).text]
}

function valuesColumn(column: Column, at: number, array: string): Sql {
  const values = column === 'quotaLevel' ? `arrayMap(over -> if(over = 0, -1, round(2 - over, 4)), ${array})` : array
  return raw(`${values} AS values${at}`)
}

type Row = Partial<Series> & { offsets?: number[] } & Record<`values${number}`, number[]>

/**
 * The figures of each series that had traffic on the grid, slot by slot. Every attempt that has been rolled up counts
 * once, in the slot in which it started, whether it came alone or in a summary. Rollups follow ingest by seconds.
 */
export async function readTimeSeries(store: Store, db: Database, query: TimeSeriesQuery): Promise<TimeSeries[]> {
  const { grid, columns, by, where, only } = query
  const range = { from: grid.first * grid.stepMs, to: grid.end * grid.stepMs }
  const coverage = await store.coverage()
  const rowsAt = (stepMs: number | undefined): Sql =>
    rollupRows(coverage, { range, stepMs, where, operations: by === 'operation' })
  const scored = rowsAt(only?.additive ? undefined : grid.stepMs)
  const chosen = only ? sql`(${KEYS[by]}) IN (${choose(scored, KEYS[by], only)})` : sql`1`
  const source = sql`(
    SELECT *, ${by === 'all' ? sql`'' AS whole,` : sql``}
      toUInt32(intDiv(toUInt32(bucket), ${grid.stepMs / 1000}) - ${grid.first}) AS slot
    FROM ${rowsAt(grid.stepMs)} WHERE ${chosen})`
  const rows = await db.query<Row>(only ? slotsWithTraffic(source, query, only) : allSlots(source, query))

  const everySlot = Array.from({ length: grid.end - grid.first }, (_, at) => at)
  return rows.map((row) => {
    const { environment = '', service = '', dependency = '', operation = null } = row
    const values = Object.fromEntries(columns.map((column, at) => [column, row[`values${at}`]]))
    return new TimeSeries({ environment, service, dependency, operation }, grid, row.offsets ?? everySlot, values)
  })
}

/** Every slot of every series, in one grouping. It is the quicker way, but holds the whole grid in memory. */
function allSlots(source: Sql, { grid, columns, by }: TimeSeriesQuery): Sql {
  const arrays = columns.map((column, at) => {
    const [aggregate, of] = measureOf(column)
    return valuesColumn(column, at, `${aggregate}Resample(0, ${Math.max(1, grid.end - grid.first)}, 1)(${of}, slot)`)
  })
  return sql`SELECT ${KEYS[by]}, ${join(arrays)} FROM ${source} GROUP BY ${KEYS[by]}`
}

/** Only the slots with traffic. With a limit, the highest scores come first. */
function slotsWithTraffic(source: Sql, { columns, by }: TimeSeriesQuery, { score, limit }: Selection): Sql {
  const keys = KEYS[by]
  const perSlot = columns.map(measureOf).map(([aggregate, of], at) => raw(`${aggregate}(${of}) AS value${at}`))
  const arrays = columns.map((column, at) => valuesColumn(column, at, `groupArray(value${at})`))
  return sql`
    SELECT ${keys}, groupArray(slot) AS offsets, ${join(arrays)}
    FROM (SELECT ${keys}, slot, ${join(perSlot)}, ${limit ? sql`sum(${score})` : 0} AS score FROM ${source} GROUP BY ${keys}, slot)
    GROUP BY ${keys} ORDER BY sum(score) DESC, ${keys}`
}

function choose(rows: Sql, keys: Sql, { score, always, limit }: Selection): Sql {
  return sql`
    SELECT ${keys} FROM ${rows} WHERE (${score}) > 0 OR ${edgeCondition(always)} GROUP BY ${keys}
    ${limit ? sql`ORDER BY sum(${score}) DESC, ${keys} LIMIT ${limit}` : sql``}`
}

/** A series, and the slots in which something was true of it. */
export interface Sighting {
  series: Series
  slots: number[]
}

/** The series of which `sign` is true in some 10-second bucket of the grid. Build it from `columnSql`. */
export async function readSightings(
  store: Store,
  { grid, by, where }: Omit<TimeSeriesQuery, 'columns'> & { by: 'operation' | 'edge' },
  sign: Sql,
): Promise<Sighting[]> {
  const range = { from: grid.first * grid.stepMs, to: grid.end * grid.stepMs }
  const rows = await store.reads.query<Series & { slots: number[] }>(sql`
    SELECT ${KEYS[by]}, groupUniqArray(intDiv(toUInt32(bucket), ${grid.stepMs / 1000})) AS slots
    FROM ${rollupRows(await store.coverage(), { range, stepMs: BUCKET_MS, where, operations: by === 'operation' })}
    WHERE ${sign} GROUP BY ${KEYS[by]}`)
  return rows.map(({ slots, operation = null, ...edge }) => ({ series: { ...edge, operation }, slots }))
}

/** From when figures are kept in 10-second slots. Before that, the shortest slot is a minute. */
export async function finestFrom(store: Store): Promise<number> {
  return (await store.coverage()).finestFrom
}
