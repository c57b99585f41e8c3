import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { TimeSeries } from '../model/time-series.ts'
import type { Snapshot } from './evaluator.ts'
import { normalBefore } from './normal.ts'

/**
 * A snapshot at the end of each 10-second bucket. `minutes` must reach back as far as the normals do. They may be the
 * same as `figures`.
 */
export function* stepThrough(
  figures: readonly TimeSeries[],
  minutes: readonly TimeSeries[],
  from: number,
  to: number,
): Generator<Snapshot> {
  const byKey = new Map(minutes.map((own) => [own.key, own]))
  const normalOf: Snapshot['normalOf'] = ({ key }, windowStart) => {
    const own = byKey.get(key)
    return own && normalBefore(own, windowStart)
  }
  for (let now = from + BUCKET_MS; now <= to; now += BUCKET_MS) yield { now, figures, lateMs: 0, normalOf }
}
