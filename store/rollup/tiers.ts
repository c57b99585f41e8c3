import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { HOUR_MS, MINUTE_MS } from '../../model/time.ts'

/** Finest first. Each is built from the one before it, and the first from the attempts. */
export const TIERS = [
  { table: 'rollup_10s', ms: BUCKET_MS },
  { table: 'rollup_1m', ms: MINUTE_MS },
  { table: 'rollup_1h', ms: HOUR_MS },
] as const

export type Tier = (typeof TIERS)[number]
export type TierTable = Tier['table']

/** A minute or an hour is first built this long after its end, when most of its spans are in. */
export const CLOSING_DELAY_MS = 20_000
