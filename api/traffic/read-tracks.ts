import { STOP_REASONS } from '@retrylens/sdk/attributes'
import type { Database } from '../../store/database.ts'
import { rollupRows } from '../../store/figures.ts'
import type { Store } from '../../store/index.ts'
import { join, raw, type Sql, sql } from '../../store/sql.ts'
import { hopCondition, type Place } from './place.ts'
import { type Column, type Grid, Track } from './track.ts'

export interface TracksQuery {
  grid: Grid
  columns: readonly Column[]
  /** `hop` takes a service's operations on one dependency together, and `all` gives a single track. */
  by: 'operation' | 'hop' | 'all'
  where: Sql
  /** Leaves out the places where nothing went wrong, except these. */
  troubledOr?: readonly Place[]
  /** With `troubledOr`: keeps only this many of the most troubled. */
  limit?: number
}

const KEYS = {
  operation: sql`environment, service, dependency, operation`,
  hop: sql`environment, service, dependency`,
  all: sql`whole`,
}

const ADDENDS: Partial<Record<Column, string>> = {
  retries: 'attempts - calls',
  failed: STOP_REASONS.map((reason) => `stop_${reason}`).join(' + '),
  waitedMs: 'waited_ms',
}

/** A column's aggregate and its argument. The quota is turned over, so that 0 stands for none, as in an empty slot. */
function measureOf(column: Column): [aggregate: string, of: string] {
  if (column === 'quotaLevel') return ['max', 'ifNull(2 - toFloat64(quota_level), 0)']
  return ['sum', ADDENDS[column] ?? column.replace(':', '_')]
}

function valuesColumn(column: Column, at: number, array: string): Sql {
  const values = column === 'quotaLevel' ? `arrayMap(over -> if(over = 0, -1, round(2 - over, 4)), ${array})` : array
  return raw(`${values} AS values${at}`)
}

type Row = Partial<Place> & { offsets?: number[] } & Record<`values${number}`, number[]>

/** One row for each place, with arrays over time: far cheaper to carry than a row for each bucket. */
export async function readTracks(store: Store, db: Database, query: TracksQuery): Promise<Track[]> {
  const { grid, columns, by, troubledOr } = query
  const range = { from: grid.first * grid.stepMs, to: grid.end * grid.stepMs }
  const source = sql`(
    SELECT *, ${by === 'all' ? sql`'' AS whole,` : sql``}
      toUInt32(intDiv(toUInt32(bucket), ${grid.stepMs / 1000}) - ${grid.first}) AS slot
    FROM (${rollupRows(range, grid.stepMs, await store.coverage(), {})}) WHERE ${query.where})`
  const rows = await db.query<Row>(troubledOr ? troubledPlaces(source, query, troubledOr) : allPlaces(source, query))

  const everySlot = Array.from({ length: grid.end - grid.first }, (_, at) => at)
  return rows.map((row) => {
    const { environment = '', service = '', dependency = '', operation = null } = row
    const values = Object.fromEntries(columns.map((column, at) => [column, row[`values${at}`]]))
    return new Track({ environment, service, dependency, operation }, grid, row.offsets ?? everySlot, values)
  })
}

/** Every slot of every place, in one grouping. It is the quicker way, but holds the whole grid in memory. */
function allPlaces(source: Sql, { grid, columns, by }: TracksQuery): Sql {
  const arrays = columns.map((column, at) => {
    const [aggregate, of] = measureOf(column)
    return valuesColumn(column, at, `${aggregate}Resample(0, ${Math.max(1, grid.end - grid.first)}, 1)(${of}, slot)`)
  })
  return sql`SELECT ${KEYS[by]}, ${join(arrays)} FROM ${source} GROUP BY ${KEYS[by]}`
}

/** Only the slots with traffic. */
function troubledPlaces(source: Sql, { columns, by, limit }: TracksQuery, always: readonly Place[]): Sql {
  const keys = KEYS[by]
  const perSlot = columns.map(measureOf).map(([aggregate, of], at) => raw(`${aggregate}(${of}) AS value${at}`))
  const arrays = columns.map((column, at) => valuesColumn(column, at, `groupArray(value${at})`))
  return sql`
    SELECT ${keys}, groupArray(slot) AS offsets, ${join(arrays)}
    FROM (
      SELECT ${keys}, slot, ${join(perSlot)},
        sum(attempts - calls + errors + class_permanent + stop_quota) + ifNull(min(quota_level) < 1, 0) AS trouble
      FROM ${source} GROUP BY ${keys}, slot)
    GROUP BY ${keys}
    HAVING sum(trouble) > 0 OR ${hopCondition(always)}
    ${limit ? sql`ORDER BY sum(trouble) DESC, ${keys} LIMIT ${limit}` : sql``}`
}
