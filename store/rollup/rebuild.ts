import { distinct } from '../../model/lists.ts'
import { floorTo } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { and, join, raw, type Sql, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'
import { MEASURE_COLUMNS, MEASURES_COMBINED, MEASURES_OF_ATTEMPTS, MEASURES_WITHOUT_HISTOGRAMS } from './measures.ts'
import { type Slice, slicesOf } from './slices.ts'
import { BUCKET, keysOf, sourceOf, startOf, within } from './source.ts'
import { edgesOf, FIVE_MINUTES, HOURS, hasHistograms, type Tier } from './tiers.ts'

/** Recomputes whole buckets (their starts in epoch ms, in order) of a tier and of its edges, under a new version. */
export async function rebuild(db: Database, tier: Tier, buckets: number[]): Promise<void> {
  const tiers = [...new Set([tier, edgesOf(tier)])]
  const version = await nextVersion(db, tiers, within(BUCKET, tier, buckets))
  for (const slice of await slicesOf(db, tier, buckets)) {
    for (const one of tiers) await fill(db, one, slice, version)
  }
  if (tier === HOURS) await markHours(db, buckets, version)
}

/** For buckets that were stored whole, as from a backup: makes what is built from them alone. */
export async function rebuildShortcuts(db: Database, tier: Tier, buckets: number[]): Promise<void> {
  await rebuild(db, edgesOf(tier), buckets)
  if (tier === FIVE_MINUTES.source) {
    const keptFrom = (await readWatermarks(db))[FIVE_MINUTES.expiry]
    const kept = distinct(buckets.map((bucket) => floorTo(bucket, FIVE_MINUTES.ms))).filter((at) => at >= keptFrom)
    if (kept.length > 0) await rebuild(db, FIVE_MINUTES, kept)
  }
  if (tier === HOURS) await markHours(db, buckets, await nextVersion(db, [tier], within(BUCKET, tier, buckets)))
}

function markHours(db: Database, hours: number[], marked: number): Promise<void> {
  return db.insert(
    'dirty_hours',
    hours.map((hour) => ({ bucket: hour / 1000, marked })),
  )
}

async function fill(db: Database, tier: Tier, { buckets, services }: Slice, version: number): Promise<void> {
  const [table, keys, { time, rows }] = [raw(tier.table), keysOf(tier), sourceOf(tier)]
  const combined = hasHistograms(tier) ? MEASURES_COMBINED : MEASURES_WITHOUT_HISTOGRAMS
  await db.command(sql`
    INSERT INTO ${table} (bucket, ${keys}, version, ${MEASURE_COLUMNS})
    SELECT ${startOf(time, tier)} AS rebuilt, ${keys}, ${version}, ${tier.source ? combined : MEASURES_OF_ATTEMPTS}
    FROM ${rows(and([within(time, tier, buckets), services]))}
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
