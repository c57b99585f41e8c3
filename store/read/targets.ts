import type { Range } from '../../model/range.ts'
import { edgeOf, type Series } from '../../model/series.ts'
import { Targets } from '../../model/targets.ts'
import type { DependencyHosts } from '../../model/teams.ts'
import { ceilTo, DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import type { Store } from '../index.ts'
import { EDGE_COLUMNS } from '../series.ts'
import { sql } from '../sql.ts'
import { readServedHosts } from './processes.ts'
import { rollupRows } from './rollup-rows.ts'

export interface TargetsQuery {
  range: Range
  /** From the configuration. */
  dependencies: readonly DependencyHosts[]
  /** Calls that are in hand. The newest may not be rolled up yet. */
  edges?: readonly Omit<Series, 'operation'>[]
}

/** Which service answers at each dependency's name, going by the services that were active around the range. */
export async function readTargets(store: Store, query: TargetsQuery, db: Database = store.reads): Promise<Targets> {
  const { range, dependencies, edges = [] } = query
  const [active, served] = await Promise.all([readEdges(store, range, db), readServedHosts(db)])
  return new Targets({ edges: [...edges, ...active], served, dependencies })
}

/** Every edge with traffic in the range, which is widened so that coarse rows can be read. */
async function readEdges(store: Store, { from, to }: Range, db: Database = store.reads): Promise<Series[]> {
  const unit = to - from > DAY_MS / 4 ? HOUR_MS : MINUTE_MS
  const range = { from: floorTo(from, unit), to: ceilTo(to + 1, unit) }
  const rows = await db.query<Series>(sql`
    SELECT DISTINCT ${EDGE_COLUMNS} FROM ${rollupRows(await store.coverage(), { range, operations: false })}`)
  return rows.map(edgeOf)
}
