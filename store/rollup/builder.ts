import { floorTo } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { or, raw, type Sql, second, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'
import { rebuild } from './rebuild.ts'
import { CLOSING_DELAY_MS, DAYS, MARKED_TIERS, TEN_SECONDS, type Tier } from './tiers.ts'

/** Bounds the memory of one round. */
const MAX_MARKS = 720

interface Mark {
  /** The 10-second bucket, in epoch seconds. */
  start: number
  writer: number
  marked: number
  /** By tier. */
  due: number[]
}

/** Whether the tier owes this mark a rebuild by now. The finest tier does at once, the others when they close. */
function isDue({ table, ms }: Tier): Sql {
  const owed = sql`marked > ${raw(table)}`
  if (table === TEN_SECONDS.table) return owed
  const closedBefore = sql`toStartOfInterval(now('UTC') - ${CLOSING_DELAY_MS / 1000}, INTERVAL ${ms / 1000} SECOND)`
  return sql`(${owed} AND bucket < ${closedBefore})`
}

/** Brings the rollups up to date with the marks that writers leave. Safe to repeat, interrupt or run twice at once. */
export class RollupBuilder {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  /** Rounds until nothing is owed, or nothing before a time in epoch ms. */
  async catchUp(before?: number): Promise<void> {
    while (!(await this.round(before)));
  }

  /** One round, newest buckets first so that a backfill does not hold up alerts. True when nothing is left. */
  async round(before?: number): Promise<boolean> {
    const marks = await this.#db.query<Mark>(sql`
      SELECT toUInt32(bucket) AS start, writer, marked, ${MARKED_TIERS.map(isDue)} AS due
      FROM dirty_buckets FINAL
      WHERE ${or(MARKED_TIERS.map(isDue))} ${before === undefined ? sql`` : sql`AND bucket < ${second(before)}`}
      ORDER BY bucket DESC LIMIT ${MAX_MARKS}`)
    if (marks.length === 0) return true
    const keptFrom = (await readWatermarks(this.#db)).attempts

    for (const [index, tier] of MARKED_TIERS.entries()) {
      const starts = marks.filter(({ due }) => due[index]).map(({ start }) => floorTo(start * 1000, tier.ms))
      // A bucket that the watermark cuts is still whole in the tier below, unless that is the attempts.
      const buckets = [...new Set(starts)].filter((bucket) =>
        index === 0 ? bucket >= keptFrom : bucket + tier.ms > keptFrom,
      )
      if (buckets.length > 0) await rebuild(this.#db, tier, buckets)
    }
    await this.#db.insert(
      'dirty_buckets',
      marks.map(({ start, writer, marked, due }) => ({
        bucket: start,
        writer,
        marked,
        ...Object.fromEntries(MARKED_TIERS.map(({ table }, index) => [table, due[index] ? marked : 0])),
      })),
    )
    return marks.length < MAX_MARKS
  }
}

/** The buckets of a tier that await a rebuild, by their starts in epoch ms. */
export async function readOwed(db: Database, tier: Tier): Promise<number[]> {
  const { table } = tier.byEdge && tier.source ? tier.source : tier
  const marks = await db.query<{ start: number }>(sql`
    SELECT DISTINCT toUInt32(bucket) * 1000 AS start FROM ${raw(table === DAYS.table ? 'dirty_hours' : 'dirty_buckets')} FINAL
    WHERE marked > ${raw(table)}`)
  const ofDays = table === DAYS.table && tier.source && !tier.byEdge ? await readOwed(db, tier.source) : []
  return [...marks.map(({ start }) => start), ...ofDays].map((start) => floorTo(start, tier.ms))
}

/** For how many seconds the longest-waiting mark has been owed a rebuild. */
export async function readRollupLag(db: Database): Promise<number> {
  const [row] = await db.query<{ lag: number | null }>(sql`
    SELECT toInt64(now()) - toInt64(minOrNull(touched)) AS lag FROM dirty_buckets FINAL WHERE ${isDue(TEN_SECONDS)}`)
  return Math.max(0, row?.lag ?? 0)
}
