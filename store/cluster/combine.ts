import { MEASURE_COLUMNS, MEASURES_COMBINED } from '../rollup/measures.ts'
import { SERIES_COLUMNS } from '../series.ts'
import { type Sql, sql } from '../sql.ts'

export const COMBINED_COLUMNS = sql`bucket, ${SERIES_COLUMNS}, version, ${MEASURE_COLUMNS}`

/**
 * One rollup row for each bucket and series, from rows that several shards may hold. Those of the newest version are
 * the parts of one rebuild, and add up. Older ones were left on a shard that no longer gets this series.
 */
export function combineShards(rows: Sql, version = sql`max(version)`): Sql {
  return sql`
    SELECT bucket, ${SERIES_COLUMNS}, ${version}, ${MEASURES_COMBINED}
    FROM (SELECT *, max(version) OVER (PARTITION BY bucket, ${SERIES_COLUMNS}) AS newest FROM ${rows})
    WHERE version = newest GROUP BY bucket, ${SERIES_COLUMNS}`
}
