import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'

/** A table of figures in buckets of one length. */
export interface Tier {
  table: string
  ms: number
  /** What it is built from. The finest is built from the attempts. */
  source?: Tier
  /** It has a row for each edge, where the others have one for each operation. */
  byEdge?: true
  /** The watermark behind which it is deleted: by the day with the first, and by the month with the second. */
  expiry: 'tenSeconds' | 'coarse'
}

export const TEN_SECONDS: Tier = { table: 'rollup_10s', ms: BUCKET_MS, expiry: 'tenSeconds' }
export const MINUTES: Tier = { table: 'rollup_1m', ms: MINUTE_MS, source: TEN_SECONDS, expiry: 'coarse' }
export const FIVE_MINUTES: Tier = { table: 'rollup_5m', ms: 5 * MINUTE_MS, source: MINUTES, expiry: 'tenSeconds' }
export const HOURS: Tier = { table: 'rollup_1h', ms: HOUR_MS, source: MINUTES, expiry: 'coarse' }
export const DAYS: Tier = { table: 'rollup_1d', ms: DAY_MS, source: HOURS, expiry: 'coarse' }

/** Those that writers' marks lead to, finest first. */
export const MARKED_TIERS = [TEN_SECONDS, MINUTES, FIVE_MINUTES, HOURS]

/** Each after its source, and the finest first. */
export const TIERS: Tier[] = [...MARKED_TIERS, DAYS].flatMap((tier) => [
  tier,
  { ...tier, table: tier.table.replace('rollup', 'edges'), source: tier, byEdge: true },
])

/** Those that only make reading quicker, and are in no backup. */
export const SHORTCUT_TIERS = TIERS.filter((tier) => tier.byEdge || tier === FIVE_MINUTES || tier === DAYS)

export function edgesOf(tier: Tier): Tier {
  return TIERS.find(({ source, byEdge }) => byEdge && source === tier) ?? tier
}

export function tierNamed(table: string): Tier | undefined {
  return TIERS.find((tier) => tier.table === table)
}

/** Merging histograms every 10 seconds would cost ingest more than it saves readers. */
export function hasHistograms({ byEdge, ms }: Tier): boolean {
  return !byEdge || ms > BUCKET_MS
}

/** Any bucket but the finest is first built this long after its end, when most of its spans are in. */
export const CLOSING_DELAY_MS = 20_000
