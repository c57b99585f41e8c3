import type { Range } from '../../model/range.ts'
import { EDGE_COLUMNS, SERIES_COLUMNS } from '../series.ts'
import { ATTEMPT_TABLES, attemptRows } from '../span-tables.ts'
import { raw, type Sql, second, sql, startsWithin } from '../sql.ts'
import type { Tier } from './tiers.ts'

const START_TIME = sql`start_time`
export const BUCKET = sql`bucket`

/** The rows that a tier is built from, or compared with. */
export interface Source {
  tables: Sql[]
  /** Their column of time. */
  time: Sql
  /** What follows FROM, for the rows that meet a condition, each once. */
  rows(where: Sql): Sql
}

export function sourceOf({ source }: Tier): Source {
  return source ? rowsOf(source) : { tables: ATTEMPT_TABLES.map(raw), time: START_TIME, rows: attemptRows }
}

export function rowsOf({ table }: Tier): Source {
  return { tables: [raw(table)], time: BUCKET, rows: (where) => sql`${raw(table)} FINAL WHERE ${where}` }
}

export function keysOf({ byEdge }: Tier): Sql {
  return byEdge ? EDGE_COLUMNS : SERIES_COLUMNS
}

export function timeWithin(time: Sql, { from, to }: Range): Sql {
  return time.text === START_TIME.text
    ? startsWithin({ from, to })
    : sql`(${time} >= ${second(from)} AND ${time} < ${second(to)})`
}

export function startOf(time: Sql, tier: Tier): Sql {
  return sql`toStartOfInterval(toDateTime(${time}, 'UTC'), INTERVAL ${tier.ms / 1000} SECOND)`
}

export function within(time: Sql, tier: Tier, buckets: number[]): Sql {
  const [from, to] = [Math.min(...buckets), Math.max(...buckets) + tier.ms]
  const range = timeWithin(time, { from, to })
  const hasGaps = buckets.length * tier.ms < to - from
  return hasGaps ? sql`${range} AND ${startOf(time, tier)} IN ${buckets.map((bucket) => bucket / 1000)}` : range
}
