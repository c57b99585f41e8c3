import type { Range } from '../../model/range.ts'
import type { SeriesFilter } from '../../model/series.ts'
import { ceilTo, floorTo, HOUR_MS } from '../../model/time.ts'
import type { Store } from '../index.ts'
import { finestAt } from '../rollup/plan.ts'
import { seriesCondition } from '../series.ts'
import { sql } from '../sql.ts'
import { rollupRows } from './rollup-rows.ts'

/** Figures for all series together cost a row for each edge and minute, or for each edge and hour. */
const MAX_MINUTE_ROWS = 4_000_000

/** The shortest step in which the range's figures are still kept. */
export async function finestStep(store: Store, { from }: Range): Promise<number> {
  return finestAt(await store.coverage(), from)
}

/** The same, or an hour where a long range has too many edges to be added up minute by minute. */
export async function finestTotalStep(store: Store, range: Range, filter: SeriesFilter): Promise<number> {
  if (range.to - range.from <= 6 * HOUR_MS) return finestStep(store, range)
  const hours = { from: ceilTo(range.from, HOUR_MS), to: floorTo(range.to, HOUR_MS) }
  const query = { range: hours, stepMs: HOUR_MS, operations: false, where: seriesCondition(filter) }
  const [found] = await store.reads.query<{ rows: number }>(sql`
    SELECT sum(least(attempts, 60)) AS rows FROM ${rollupRows(await store.coverage(), query)}`)
  return (found?.rows ?? 0) > MAX_MINUTE_ROWS ? HOUR_MS : finestStep(store, range)
}
