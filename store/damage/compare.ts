import type { Range } from '../../model/range.ts'
import { ceilTo, DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { SCALAR_MEASURES } from '../rollup/measures.ts'
import { readFilledFrom } from '../rollup/shortcuts.ts'
import { keysOf, rowsOf, type Source, sourceOf, startOf, timeWithin } from '../rollup/source.ts'
import { TEN_SECONDS, type Tier } from '../rollup/tiers.ts'
import { join, type Sql, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'

/** All times that a DateTime can hold. */
export const ALL_TIME: Range = { from: 0, to: floorTo(2 ** 32 * 1000, DAY_MS) }

/** A bucket whose counts are not what its source gives. */
export interface Mismatch {
  /** Epoch ms. */
  bucket: number
  /** Its attempts, by the rollup and by the source. */
  stored: number
  actual: number
}

const COUNTERS = SCALAR_MEASURES.filter(({ combined }) => combined.text.startsWith('sum('))

/** From when the tier's source is still whole, in epoch ms. */
export async function sourceKeptFrom(db: Database, tier: Tier): Promise<number> {
  return ceilTo((await readWatermarks(db))[tier.source?.expiry ?? 'attempts'], tier.ms)
}

/** Compares each series' counts with the tier below, or with the attempts. It goes a stretch at a time, newest first. */
export async function* mismatchesOf(db: Database, tier: Tier, wanted: Range): AsyncGenerator<Mismatch[]> {
  const from = Math.max(floorTo(wanted.from, tier.ms), await sourceKeptFrom(db, tier), (await readFilledFrom(db))(tier))
  const range = { from, to: ceilTo(wanted.to, tier.ms) }
  if (range.from >= range.to) return
  const stretchMs = tier.ms === TEN_SECONDS.ms ? HOUR_MS : DAY_MS
  const stretchesIn = ({ tables, time }: Source): Sql[] =>
    tables.map(
      (table) => sql`
    SELECT DISTINCT intDiv(toUInt32(${time}), ${stretchMs / 1000}) * ${stretchMs} AS start FROM ${table} WHERE ${timeWithin(time, range)}`,
    )
  const stretches = await db.query<{ start: number }>(sql`
    SELECT DISTINCT start FROM (${join([sourceOf(tier), rowsOf(tier)].flatMap(stretchesIn), ' UNION ALL ')})
    ORDER BY start DESC`)
  for (const { start } of stretches) {
    const found = await compare(db, tier, {
      from: Math.max(start, range.from),
      to: Math.min(start + stretchMs, range.to),
    })
    if (found.length > 0) yield found
  }
}

function compare(db: Database, tier: Tier, range: Range): Promise<Mismatch[]> {
  const side = (isStored: boolean, { rows, time }: Source, counts: Sql[]): Sql => sql`
    SELECT toUInt32(${startOf(time, tier)}) AS start, ${isStored} AS isStored, ${counts[0] as Sql} AS total,
      cityHash64(${keysOf(tier)}, ${join(counts)}) AS fingerprint
    FROM ${rows(timeWithin(time, range))} GROUP BY start, ${keysOf(tier)} HAVING total > 0`
  const combined = COUNTERS.map((measure) => measure.combined)
  const ofSource = tier.source ? combined : COUNTERS.map((measure) => measure.ofAttempts)
  return db.query(sql`
    SELECT start * 1000 AS bucket, sumIf(total, isStored) AS stored, sumIf(total, NOT isStored) AS actual
    FROM (${side(true, rowsOf(tier), combined)} UNION ALL ${side(false, sourceOf(tier), ofSource)})
    GROUP BY start HAVING groupBitXor(fingerprint) != 0 ORDER BY start`)
}
