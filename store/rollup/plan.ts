import type { Range } from '../../model/range.ts'
import { ceilTo, floorTo } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { raw, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'
import { CLOSING_DELAY_MS, TIERS, type Tier, type TierTable } from './tiers.ts'

/** The stretch of time for which each tier holds all that has been rolled up. */
export type Coverage = Record<TierTable, Range>

/** An answer stays safe to use later: a tier's end only lags, and finer tiers fill in beyond it. */
export async function readCoverage(db: Database): Promise<Coverage> {
  const endOf = (table: TierTable) =>
    sql`least(toUInt32(now()) * 1000 - ${CLOSING_DELAY_MS},
      ifNull(toUInt32(minOrNullIf(bucket, rollup_10s > ${raw(table)})) * 1000, ${Number.MAX_SAFE_INTEGER}))`
  const [[ends], { tenSeconds }] = await Promise.all([
    db.query<{ minutes: number; hours: number }>(
      sql`SELECT ${endOf('rollup_1m')} AS minutes, ${endOf('rollup_1h')} AS hours FROM dirty_buckets FINAL`,
    ),
    readWatermarks(db),
  ])
  return {
    rollup_10s: { from: tenSeconds, to: Number.POSITIVE_INFINITY },
    rollup_1m: { from: 0, to: ends?.minutes ?? 0 },
    rollup_1h: { from: 0, to: ends?.hours ?? 0 },
  }
}

/** Covers a range, without overlap, with as few rows as the tiers (coarsest first) allow. */
export function planTiers(range: Range, tiers: readonly Tier[], coverage: Coverage): (Range & { tier: Tier })[] {
  const [tier, ...finer] = tiers
  if (!tier || range.from >= range.to) return []
  const from = ceilTo(range.from, tier.ms)
  const to = floorTo(Math.min(range.to, coverage[tier.table].to), tier.ms)
  if (from >= to) return planTiers(range, finer, coverage)
  return [
    ...planTiers({ from: range.from, to: from }, finer, coverage),
    { tier, from, to },
    ...planTiers({ from: to, to: range.to }, finer, coverage),
  ]
}

/** The tiers whose buckets fit whole into a step, coarsest first. */
export function tiersFor(stepMs: number | undefined): Tier[] {
  return TIERS.filter(({ ms }) => stepMs === undefined || stepMs % ms === 0).reverse()
}
