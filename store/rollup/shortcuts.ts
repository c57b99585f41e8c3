import { floorTo } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { raw, second, sql } from '../sql.ts'
import { State } from '../state.ts'
import { readWatermarks } from '../watermarks.ts'
import { rebuild } from './rebuild.ts'
import { ROWS_AT_ONCE } from './slices.ts'
import { CLOSING_DELAY_MS, DAYS, edgesOf, SHORTCUT_TIERS, type Tier } from './tiers.ts'

/** By table, the time from which it has every bucket of its source. A table that is not named has not been begun. */
const filled = new State<Record<string, number>>('shortcutsFrom')
/** The edges of a shortcut are built with it. */
const FILLED_TIERS = SHORTCUT_TIERS.filter(({ source }) => !SHORTCUT_TIERS.includes(source as Tier))

/** From when each tier is whole, in epoch ms. A store that an older version wrote has its shortcuts filled later. */
export async function readFilledFrom(db: Database): Promise<(tier: Tier) => number> {
  const [from = {}, watermarks] = await Promise.all([filled.read(db), readWatermarks(db)])
  return (tier) =>
    SHORTCUT_TIERS.includes(tier) ? Math.max(from[tier.table] ?? Number.POSITIVE_INFINITY, watermarks[tier.expiry]) : 0
}

/**
 * Does one short piece of the work that can wait, since readers use other tiers meanwhile. True if none was left.
 * Once a table is begun, each rebuild must keep it up, so no process of an older version may be running.
 */
export async function advanceShortcuts(db: Database): Promise<boolean> {
  return !((await rebuildOwedDay(db)) || (await fillBackwards(db)))
}

/** The oldest first, since readers use no day after one that is owed. */
async function rebuildOwedDay(db: Database): Promise<boolean> {
  const marks = await db.query<{ start: number; marked: number }>(sql`
    SELECT toUInt32(bucket) AS start, marked FROM dirty_hours FINAL
    WHERE marked > rollup_1d AND bucket < toStartOfDay(now('UTC') - ${CLOSING_DELAY_MS / 1000})
    ORDER BY bucket LIMIT 24`)
  if (!marks[0]) return false
  const day = floorTo(marks[0].start * 1000, DAYS.ms)
  await rebuild(db, DAYS, [day])
  await db.insert(
    'dirty_hours',
    marks
      .filter(({ start }) => start * 1000 < day + DAYS.ms)
      .map(({ start, marked }) => ({ bucket: start, marked, rollup_1d: marked })),
  )
  return true
}

async function fillBackwards(db: Database): Promise<boolean> {
  const before = (await filled.read(db)) ?? {}
  const from = { ...before }
  const now = Date.now()
  const bucketsFilled = ({ table, ms }: Tier): number => (now - (from[table] ?? now)) / ms
  let found = false
  // Each tier serves ranges of a few hundred of its buckets, so the tiers take turns by that measure.
  for (const tier of FILLED_TIERS.toSorted((a, b) => bucketsFilled(a) - bucketsFilled(b))) {
    if (from[tier.table] === 0) continue
    const buckets = await newestBuckets(db, tier, from[tier.table])
    for (const { table } of [tier, edgesOf(tier)]) from[table] = buckets[0] ?? 0
    found = buckets.length > 0
    if (!found) continue
    await rebuild(db, tier, buckets)
    break
  }
  if (SHORTCUT_TIERS.some(({ table }) => from[table] !== before[table])) await filled.write(db, from)
  return found
}

/** The tier's buckets, in order, that the source's last rows before a time fall in. */
async function newestBuckets(db: Database, tier: Tier, before: number | undefined): Promise<number[]> {
  const keptFrom = (await readWatermarks(db))[tier.expiry]
  const rows = await db.query<{ start: number }>(sql`
    SELECT DISTINCT intDiv(toUInt32(bucket), ${tier.ms / 1000}) * ${tier.ms} AS start
    FROM (
      SELECT bucket FROM ${raw((tier.source ?? tier).table)}
      WHERE bucket >= ${second(keptFrom)} AND ${before === undefined ? 1 : sql`bucket < ${second(before)}`}
      ORDER BY bucket DESC LIMIT ${ROWS_AT_ONCE})
    ORDER BY start DESC LIMIT 1000`)
  return rows.map(({ start }) => start).reverse()
}
