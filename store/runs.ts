import type { Range } from '../model/range.ts'
import type { Database } from './database.ts'
import { raw, type Sql, sql } from './sql.ts'

const RUN_ROWS = 100_000

/** Cuts a table's rows into stretches of whole seconds that each fit in memory, oldest first. */
export async function readRuns(
  db: Database,
  table: string,
  time: Sql,
  condition: Sql,
): Promise<(Range & { rows: number })[]> {
  // A run is the seconds whose running total of rows falls in one multiple of its size.
  const runs = await db.query<{ first: number; last: number; total: number }>(sql`
    SELECT min(second) * 1000 AS first, max(second) * 1000 AS last, sum(rows) AS total
    FROM (SELECT second, rows, sum(rows) OVER (ORDER BY second) AS running
      FROM (SELECT toUInt32(${time}) AS second, count() AS rows FROM ${raw(table)} FINAL
        WHERE ${condition} GROUP BY second))
    GROUP BY intDiv(running, ${RUN_ROWS}) ORDER BY first`)
  return runs.map(({ first, last, total }, index) => ({
    from: first,
    to: runs[index + 1]?.first ?? last + 1000,
    rows: total,
  }))
}
