import { edgeKey, type Series } from '../../model/series.ts'
import { ceilTo, DAY_MS, HOUR_MS } from '../../model/time.ts'
import type { Store } from '../index.ts'
import { EDGE_COLUMNS, edgeCondition } from '../series.ts'
import { sql } from '../sql.ts'
import { rollupRows } from './rollup-rows.ts'

/**
 * The keys of those edges that have ever been retried, or been reported by a library or a caller, as far back as any
 * figures are kept. The others have been seen only as bare requests that were sent once.
 */
export async function readEverRetried(store: Store, edges: readonly Series[]): Promise<Set<string>> {
  if (edges.length === 0) return new Set()
  const range = { from: 0, to: ceilTo(Date.now() + DAY_MS, HOUR_MS) }
  const rows = await store.reads.query<Series>(sql`
    SELECT DISTINCT ${EDGE_COLUMNS} FROM ${rollupRows(await store.coverage(), { range, operations: false, where: edgeCondition(edges) })}
    WHERE attempts > calls OR attempts > inferred`)
  return new Set(rows.map(edgeKey))
}
