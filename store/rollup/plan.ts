import type { Range } from '../../model/range.ts'
import { ceilTo, floorTo } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { raw, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'
import { readFilledFrom } from './shortcuts.ts'
import {
  CLOSING_DELAY_MS,
  DAYS,
  HOURS,
  hasHistograms,
  MARKED_TIERS,
  MINUTES,
  TEN_SECONDS,
  TIERS,
  type Tier,
} from './tiers.ts'

export interface Coverage {
  /** From when figures are kept in 10-second buckets. */
  finestFrom: number
  /** The stretch of time for which a tier holds all that has been rolled up. */
  of(tier: Tier): Range
}

/** An answer stays safe until the next sweep: a tier's end only lags, and finer tiers fill in beyond it. */
export async function readCoverage(db: Database): Promise<Coverage> {
  const [ends, { tenSeconds }, filledFrom] = await Promise.all([readEnds(db), readWatermarks(db), readFilledFrom(db)])
  return {
    finestFrom: tenSeconds,
    of: (tier) => ({ from: filledFrom(tier), to: ends.get(tier.ms) ?? Number.POSITIVE_INFINITY }),
  }
}

/** The length of the shortest bucket that is still kept of a time. */
export function finestAt({ finestFrom }: Coverage, time: number): number {
  return (time < finestFrom ? MINUTES : TEN_SECONDS).ms
}

/** By the length of a bucket, the time before which no rebuild is owed. */
async function readEnds(db: Database): Promise<Map<number, number>> {
  const endOf = (marked: string, { table }: Tier) =>
    sql`least(toUInt32(now()) * 1000 - ${CLOSING_DELAY_MS},
      ifNull(toUInt32(minOrNullIf(bucket, ${raw(marked)} > ${raw(table)})) * 1000, ${Number.MAX_SAFE_INTEGER}))`
  const closing = MARKED_TIERS.slice(1)
  const [{ ends = [] } = {}] = await db.query<{ ends: number[] }>(
    sql`SELECT ${closing.map((tier) => endOf('rollup_10s', tier))} AS ends FROM dirty_buckets FINAL`,
  )
  // In this order, an hour that is being rebuilt shows in one table or the other.
  const [{ days = 0 } = {}] = await db.query<{ days: number }>(
    sql`SELECT ${endOf('marked', DAYS)} AS days FROM dirty_hours FINAL`,
  )
  const byLength = new Map(closing.map(({ ms }, index) => [ms, ends[index] ?? 0]))
  return byLength.set(DAYS.ms, Math.min(byLength.get(HOURS.ms) ?? 0, days))
}

/** Covers a range, without overlap, with as few rows as the tiers (cheapest first) allow. */
export function planTiers(range: Range, tiers: readonly Tier[], coverage: Coverage): (Range & { tier: Tier })[] {
  const [tier, ...finer] = tiers
  if (!tier || range.from >= range.to) return []
  const whole = coverage.of(tier)
  const from = ceilTo(Math.max(range.from, whole.from), tier.ms)
  const to = floorTo(Math.min(range.to, whole.to), tier.ms)
  if (!(from < to)) return planTiers(range, finer, coverage)
  return [
    ...planTiers({ from: range.from, to: from }, finer, coverage),
    { tier, from, to },
    ...planTiers({ from: to, to: range.to }, finer, coverage),
  ]
}

/** What a reader must be able to tell from the rows. */
export interface Detail {
  /** Buckets fit whole into steps of this length. */
  stepMs?: number | undefined
  operations: boolean
  histograms?: boolean | undefined
}

/** The tiers that have this detail, cheapest first. */
export function tiersFor({ stepMs, operations, histograms }: Detail): Tier[] {
  return TIERS.filter(
    (tier) => (stepMs ?? 0) % tier.ms === 0 && !(operations && tier.byEdge) && (!histograms || hasHistograms(tier)),
  ).reverse()
}
