import type { Range } from '../../model/range.ts'
import { SERIES_KEYS } from '../../model/series.ts'
import type { Database } from '../database.ts'
import { raw, type Sql, second, sql, startsWithin } from '../sql.ts'
import { MEASURE_COLUMNS, MEASURES_COMBINED, MEASURES_OF_ATTEMPTS } from './measures.ts'
import { TIERS, type Tier } from './tiers.ts'

const START_TIME = sql`start_time`
const SERIES = raw(SERIES_KEYS.join(', '))

/** A rebuild's memory grows with its series and buckets, and it has no more of those than it reads rows. */
const ROWS_AT_ONCE = 100_000

/** Recomputes whole buckets (their starts in epoch ms, in order) of one tier from the tier below, under a new version. */
export async function rebuild(db: Database, tier: Tier, buckets: number[]): Promise<void> {
  const { table: source, time } = sourceOf(tier)
  const isFinest = tier === TIERS[0]
  const measures = isFinest ? MEASURES_OF_ATTEMPTS : MEASURES_COMBINED
  const table = raw(tier.table)
  const version = await nextVersion(db, tier, buckets)

  const [size] =
    buckets.length > 2
      ? await db.query<{ rows: number }>(
          sql`SELECT count() AS rows FROM ${source} WHERE ${within(time, tier, buckets)}`,
        )
      : []
  const atOnce = Math.ceil(buckets.length / Math.ceil((size?.rows || 1) / ROWS_AT_ONCE))
  for (let first = 0; first < buckets.length; first += atOnce) {
    await db.command(sql`
      INSERT INTO ${table} (bucket, ${SERIES}, version, ${MEASURE_COLUMNS})
      SELECT ${startOf(time, tier)} AS rebuilt, ${SERIES}, ${version}, ${measures}
      FROM ${source} FINAL
      WHERE ${within(time, tier, buckets.slice(first, first + atOnce))}
      GROUP BY rebuilt, ${SERIES}`)
  }
  if (!isFinest) return

  // A resent span can land in another series, when only one of its copies was folded. The series that it left gets
  // an empty row, which the coarser tiers then inherit.
  await db.command(sql`
    INSERT INTO ${table} (bucket, ${SERIES}, version)
    SELECT bucket, ${SERIES}, ${version} FROM ${table}
    WHERE ${within(sql`bucket`, tier, buckets)}
    GROUP BY bucket, ${SERIES}
    HAVING max(version) < ${version}`)
}

/**
 * The database's clock, read just before the rebuild, so that one with a higher version has seen all that this one
 * must cover, whichever process makes it. Stored versions guard against a clock that was once ahead.
 */
async function nextVersion(db: Database, tier: Tier, buckets: number[]): Promise<number> {
  const [row] = await db.query<{ next: number }>(sql`
    SELECT greatest(toUInt64(toUnixTimestamp64Milli(now64())), max(version) + 1) AS next
    FROM ${raw(tier.table)} WHERE ${within(sql`bucket`, tier, buckets)}`)
  return row?.next ?? 0
}

/** The table that a tier is built from, and its column of time. */
export function sourceOf(tier: Tier): { table: Sql; time: Sql } {
  const finer = TIERS[TIERS.indexOf(tier) - 1]
  return finer ? { table: raw(finer.table), time: sql`bucket` } : { table: sql`attempts`, time: START_TIME }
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
