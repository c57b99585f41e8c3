import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import { DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import type { Lane } from '../connection/lane.ts'
import { RollupBuilder } from '../rollup/builder.ts'
import { rebuild } from '../rollup/rebuild.ts'
import { TIERS, type Tier, tierNamed } from '../rollup/tiers.ts'
import { ATTEMPT_TABLES, STORED_TIMES } from '../span-tables.ts'
import { join, raw, type Sql, sql, startsWithin } from '../sql.ts'
import { advanceWatermark } from '../watermarks.ts'
import { reindex } from '../write/reindex.ts'
import { AttemptWriter } from '../write/writer.ts'
import { ALL_TIME, mismatchesOf, sourceKeptFrom } from './compare.ts'
import type { Damage } from './record.ts'

/** Whoever writes these writes them again soon. */
const REWRITTEN = ['migrations', 'heartbeats', 'evaluator_status', 'process_reports', 'sender_clocks', 'refusals']

/** Makes again what can be made from other data, and says what came of the damage. Safe to repeat. */
export async function rebuildDerived(db: Lane, damage: Damage, signal: AbortSignal): Promise<Damage> {
  const { source, rows } = damage
  const range = damage.range ?? ALL_TIME
  const tier = tierNamed(source)
  if (rows === 0 || REWRITTEN.includes(source)) return { ...damage, state: 'repaired' }
  if (tier) {
    await mendRollups(db, range, signal)
    const keptFrom = await sourceKeptFrom(db, tier)
    if (range.from < keptFrom)
      return { ...damage, state: 'lost', range: { ...range, to: Math.min(range.to, keptFrom) } }
  } else if (source.startsWith('dirty_')) await mendRollups(db, ALL_TIME, signal)
  else if (source === 'watermarks') await restoreWatermarks(db)
  else if (!(await refill(db, source, range, signal))) return { ...damage, state: 'lost' }
  return { ...damage, state: 'repaired' }
}

/** False unless a view fills the table from the attempts. */
async function refill(db: Lane, table: string, range: Range, signal: AbortSignal): Promise<boolean> {
  if (!(await reindex(db, table, { from: 0, to: 0 }))) return false
  const hoursOf = (source: string): Sql => sql`
    SELECT DISTINCT toUInt32(toStartOfHour(start_time)) * 1000 AS hour FROM ${raw(source)} WHERE ${startsWithin(range)}`
  const hours = await db.query<{ hour: number }>(
    sql`SELECT DISTINCT hour FROM (${join(ATTEMPT_TABLES.map(hoursOf), ' UNION ALL ')}) ORDER BY hour DESC`,
  )
  for (const { hour } of hours) {
    signal.throwIfAborted()
    await reindex(db, table, { from: hour, to: hour + HOUR_MS })
  }
  return true
}

/** No count is lowered. Attempts are only ever added, so a rollup that has more than its source remembers lost ones. */
async function mendRollups(db: Lane, range: Range, signal: AbortSignal): Promise<void> {
  for (const tier of TIERS) {
    for await (const mismatches of mismatchesOf(db, tier, range)) {
      signal.throwIfAborted()
      const buckets = mismatches.filter(({ stored, actual }) => actual >= stored).map(({ bucket }) => bucket)
      await rebuildBuckets(db, tier, buckets)
    }
  }
}

/** The finest go by way of marks, so that a coarser bucket which is being built from them now is built again. */
export async function rebuildBuckets(db: Lane, tier: Tier, buckets: number[]): Promise<void> {
  if (buckets.length === 0) return
  if (tier.source) return rebuild(db, tier, buckets)
  await new AttemptWriter(db).mark(buckets.map((bucket) => bucket / BUCKET_MS))
  await new RollupBuilder(db).catchUp()
}

/** Where coarser figures reach further back than finer data, that data has expired. */
async function restoreWatermarks(db: Lane): Promise<void> {
  const oldest = async (table: string, time: string): Promise<number> => {
    const [row] = await db.query<{ time: number | null }>(
      sql`SELECT toUInt32(minOrNull(${raw(time)})) * 1000 AS time FROM ${raw(table)}`,
    )
    return row?.time ?? Date.now()
  }
  const minutes = await oldest('rollup_1m', 'bucket')
  const keptFrom = {
    attempts: floorTo(await oldest(STORED_TIMES.text, 'first'), HOUR_MS),
    tenSeconds: floorTo(await oldest('rollup_10s', 'bucket'), DAY_MS),
  }
  for (const name of ['attempts', 'tenSeconds'] as const) {
    if (minutes < keptFrom[name]) await advanceWatermark(db, name, keptFrom[name])
  }
}
