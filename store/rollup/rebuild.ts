import type { Range } from '../../model/range.ts'
import type { Database } from '../database.ts'
import { EDGE_COLUMNS, SERIES_COLUMNS } from '../series.ts'
import { ATTEMPT_TABLES, attemptRows } from '../span-tables.ts'
import { join, raw, type Sql, second, sql, startsWithin } from '../sql.ts'
import { MEASURE_COLUMNS, MEASURES_COMBINED, MEASURES_OF_ATTEMPTS, MEASURES_WITHOUT_HISTOGRAMS } from './measures.ts'
import { edgesOf, HOURS, hasHistograms, type Tier } from './tiers.ts'

const START_TIME = sql`start_time`
const BUCKET = sql`bucket`

/** A rebuild's memory grows with its series and buckets, and it has no more of those than it reads rows. */
export const ROWS_AT_ONCE = 100_000

/** Recomputes whole buckets (their starts in epoch ms, in order) of a tier and of its edges, under a new version. */
export async function rebuild(db: Database, tier: Tier, buckets: number[]): Promise<void> {
  const tiers = [...new Set([tier, edgesOf(tier)])]
  const version = await nextVersion(db, tiers, within(BUCKET, tier, buckets))
  const atOnce = await bucketsAtOnce(db, tier, buckets)
  for (let first = 0; first < buckets.length; first += atOnce) {
    for (const one of tiers) await fill(db, one, buckets.slice(first, first + atOnce), version)
  }
  if (tier === HOURS) await markHours(db, buckets, version)
}

/** For buckets that were stored whole, as from a backup: makes what is built from them alone. */
export async function rebuildShortcuts(db: Database, tier: Tier, buckets: number[]): Promise<void> {
  await rebuild(db, edgesOf(tier), buckets)
  if (tier === HOURS) await markHours(db, buckets, await nextVersion(db, [tier], within(BUCKET, tier, buckets)))
}

function markHours(db: Database, hours: number[], marked: number): Promise<void> {
  return db.insert(
    'dirty_hours',
    hours.map((hour) => ({ bucket: hour / 1000, marked })),
  )
}

async function bucketsAtOnce(db: Database, tier: Tier, buckets: number[]): Promise<number> {
  if (buckets.length <= 2) return buckets.length
  const { tables, time } = sourceOf(tier)
  const counts = tables.map((table) => sql`SELECT count() AS rows FROM ${table} WHERE ${within(time, tier, buckets)}`)
  const [size] = await db.query<{ total: number }>(sql`SELECT sum(rows) AS total FROM (${join(counts, ' UNION ALL ')})`)
  return Math.ceil(buckets.length / Math.ceil((size?.total || 1) / ROWS_AT_ONCE))
}

async function fill(db: Database, tier: Tier, buckets: number[], version: number): Promise<void> {
  const [table, keys, { time, rows }] = [raw(tier.table), keysOf(tier), sourceOf(tier)]
  const combined = hasHistograms(tier) ? MEASURES_COMBINED : MEASURES_WITHOUT_HISTOGRAMS
  await db.command(sql`
    INSERT INTO ${table} (bucket, ${keys}, version, ${MEASURE_COLUMNS})
    SELECT ${startOf(time, tier)} AS rebuilt, ${keys}, ${version}, ${tier.source ? combined : MEASURES_OF_ATTEMPTS}
    FROM ${rows(within(time, tier, buckets))}
    GROUP BY rebuilt, ${keys}`)
  if (tier.source) return

  // A resent span can land in another series, when only one of its copies was folded. The series that it left gets
  // an empty row, which the other tiers then inherit.
  await db.command(sql`
    INSERT INTO ${table} (bucket, ${keys}, version)
    SELECT bucket, ${keys}, ${version} FROM ${table}
    WHERE ${within(BUCKET, tier, buckets)}
    GROUP BY bucket, ${keys}
    HAVING max(version) < ${version}`)
}

/**
 * The database's clock, read just before the rebuild, so that one with a higher version has seen all that this one
 * must cover, whichever process makes it. Stored versions guard against a clock that was once ahead.
 */
async function nextVersion(db: Database, tiers: Tier[], where: Sql): Promise<number> {
  const stored = tiers.map(({ table }) => sql`SELECT version FROM ${raw(table)} WHERE ${where}`)
  const [row] = await db.query<{ next: number }>(sql`
    SELECT greatest(toUInt64(toUnixTimestamp64Milli(now64())), max(version) + 1) AS next
    FROM (${join(stored, ' UNION ALL ')})`)
  return row?.next ?? 0
}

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
  return time === START_TIME ? startsWithin({ from, to }) : sql`${time} >= ${second(from)} AND ${time} < ${second(to)}`
}

export function startOf(time: Sql, tier: Tier): Sql {
  return sql`toStartOfInterval(toDateTime(${time}, 'UTC'), INTERVAL ${tier.ms / 1000} SECOND)`
}

function within(time: Sql, tier: Tier, buckets: number[]): Sql {
  const [from, to] = [Math.min(...buckets), Math.max(...buckets) + tier.ms]
  const range = timeWithin(time, { from, to })
  const hasGaps = buckets.length * tier.ms < to - from
  return hasGaps ? sql`${range} AND ${startOf(time, tier)} IN ${buckets.map((bucket) => bucket / 1000)}` : range
}
