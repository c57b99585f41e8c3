import { MINUTE_MS, toRfc3339 } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { second, sql } from '../sql.ts'
import { lowerWatermarks, readWatermarks } from '../watermarks.ts'
import type { Clock } from './clock.ts'

/**
 * Brings back watermarks that a wrong clock left in the future, where they refuse every span. They come down only as
 * far as the last rollup whose attempts are gone, so this does no harm when it is today's clock that is wrong.
 */
export async function healWatermarks(db: Database, cluster: string | undefined, clock: Clock): Promise<void> {
  const { cutoff, attempts, tenSeconds, coarse } = await readWatermarks(db)
  const furthest = Math.max(cutoff, attempts, tenSeconds, coarse)
  if (furthest <= clock.bounds().to) return
  const [last] = await db.query<{ minute: number | null }>(
    sql`SELECT toUInt32(maxOrNull(bucket)) * 1000 AS minute FROM rollup_1m WHERE bucket < ${second(furthest)}`,
  )
  const safe = last?.minute == null ? 0 : last.minute + MINUTE_MS
  if (safe >= furthest) return
  // Rollups that are still there must not be taken for expired.
  await lowerWatermarks(db, cluster, safe, ['cutoff', 'attempts', 'tenSeconds'])
  clock.tell(
    `A clock that ran ahead had expired everything up to ${toRfc3339(furthest)}. Spans are accepted again; what was deleted then can come back only from a backup.`,
  )
}
