import { MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { join, type Sql, sql } from '../sql.ts'
import { BUCKET, sourceOf, within } from './source.ts'
import type { Tier } from './tiers.ts'

/** A rebuild's memory grows with its series and buckets, and it has no more of those than it reads rows. */
export const ROWS_AT_ONCE = 100_000

/** What one statement rebuilds: some buckets, for the services that meet a condition. */
export interface Slice {
  buckets: number[]
  services: Sql
}

export async function slicesOf(db: Database, tier: Tier, buckets: number[]): Promise<Slice[]> {
  // Live traffic is in a bucket or two, which are not worth a count.
  if (buckets.length <= 2 && tier.ms <= MINUTE_MS) return [{ buckets, services: sql`1` }]
  const { tables, time } = sourceOf(tier)
  const counts = tables.map((table) => sql`SELECT count() AS rows FROM ${table} WHERE ${within(time, tier, buckets)}`)
  const [size] = await db.query<{ total: number }>(sql`SELECT sum(rows) AS total FROM (${join(counts, ' UNION ALL ')})`)
  const wanted = Math.ceil((size?.total || 1) / ROWS_AT_ONCE)
  const atOnce = Math.ceil(buckets.length / wanted)
  const shares = tier.source && wanted > buckets.length ? await splitServices(db, tier, buckets) : [sql`1`]
  return Array.from({ length: Math.ceil(buckets.length / atOnce) }, (_, index) =>
    shares.map((services) => ({ buckets: buckets.slice(index * atOnce, (index + 1) * atOnce), services })),
  ).flat()
}

/** Ranges of service names that each have about `ROWS_AT_ONCE` rows in a bucket. Together they hold any name. */
async function splitServices(db: Database, tier: Tier, buckets: number[]): Promise<Sql[]> {
  const starts = await db.query<{ first: string }>(sql`
    SELECT min(service) AS first FROM (
      SELECT service, sum(count()) OVER (ORDER BY service) AS running
      FROM ${join(sourceOf(tier).tables)} WHERE ${within(BUCKET, tier, buckets)} GROUP BY service)
    GROUP BY intDiv(running, ${ROWS_AT_ONCE * buckets.length}) ORDER BY first`)
  const bounds = starts.slice(1).map(({ first }) => first)
  return ['', ...bounds].map((first, index) => {
    const next = bounds[index]
    return next === undefined ? sql`service >= ${first}` : sql`(service >= ${first} AND service < ${next})`
  })
}
