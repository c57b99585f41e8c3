import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import type { AttemptFilter } from '../../model/series.ts'
import { ceilTo, floorTo } from '../../model/time.ts'
import type { Store } from '../index.ts'
import { readOwed } from '../rollup/builder.ts'
import { readCoverage } from '../rollup/plan.ts'
import { TEN_SECONDS } from '../rollup/tiers.ts'
import { attemptCondition } from '../series.ts'
import { or, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'
import { attemptsIn, storeAcknowledged } from './attempts.ts'
import { rollupRows } from './rollup-rows.ts'

/** How many of the attempts that are kept start in the range and match any filter. Every acknowledged span counts. */
export async function countAttempts(store: Store, range: Range, filters: readonly AttemptFilter[]): Promise<number> {
  await storeAcknowledged(store)
  const where = or(filters.map(attemptCondition))
  // Rollups have no version.
  const settled = filters.every(({ version }) => version === undefined) ? await settledPart(store, range) : undefined
  const rest = settled
    ? [
        { ...range, to: settled.from },
        { ...range, from: settled.to },
      ]
    : [range]
  const rolledUp = settled
    ? sql`(SELECT sum(attempts) FROM ${rollupRows(await readCoverage(store.reads), { range: settled, where, operations: false })})`
    : 0
  const [row] = await store.reads.query<{ total: number }>(sql`
    SELECT sum(weight) + ${rolledUp} AS total FROM ${await attemptsIn(store, { ranges: rest, where })}`)
  return row?.total ?? 0
}

/** The range's whole buckets, up to the first that awaits a rebuild. A fleet's day has 150 million summaries. */
async function settledPart({ reads }: Store, range: Range): Promise<Range | undefined> {
  const [owed, watermarks] = await Promise.all([readOwed(reads, TEN_SECONDS), readWatermarks(reads)])
  const from = ceilTo(Math.max(range.from, watermarks.attempts, watermarks.tenSeconds), BUCKET_MS)
  const to = owed.reduce((end, bucket) => (bucket >= from ? Math.min(end, bucket) : end), floorTo(range.to, BUCKET_MS))
  return from < to ? { from, to } : undefined
}
