import type { Range } from '../../model/range.ts'
import { DAY_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { holderOf } from '../deletion.ts'
import { systemTable } from '../disk.ts'
import { raw, sql, startsWithin } from '../sql.ts'

/** Read in a few seconds, far within a request's time limit. */
const ROWS_AT_ONCE = 20_000_000

/** Makes a table's rows for a range of attempts again, with the queries of the views that fill it. False if none does. */
export async function reindex(db: Database, table: string, range: Range): Promise<boolean> {
  const views = await db.query<{ query: string }>(sql`
    SELECT as_select AS query FROM system.tables
    WHERE database = currentDatabase() AND engine = 'MaterializedView'
      AND match(create_table_query, ${String.raw` TO \S+\.${table}(_local)? `})`)
  const source = sql`FROM (SELECT * FROM $1 WHERE ${startsWithin(range)})`
  for (const { query } of views) {
    await db.command(sql`INSERT INTO ${raw(table)} ${raw(query.replace(/FROM \S+\.(\w+?)(?:_local)?\b/, source.text))}`)
  }
  return views.length > 0
}

/** Gives a view's table the rows for all the attempts that were stored before the view was made. */
export async function backfill(db: Database, table: string, cluster: string | undefined): Promise<void> {
  const days = await db.query<{ day: string; total: number }>(sql`
    SELECT partition AS day, sum(rows) AS total FROM ${systemTable('parts', cluster)}
    WHERE database = currentDatabase() AND table = ${holderOf('attempts', cluster)} AND active GROUP BY day`)
  for (const { day, total } of days) {
    const [start, stepMs] = [Date.parse(day), Math.ceil(DAY_MS / Math.ceil(total / ROWS_AT_ONCE))]
    for (let from = start; from < start + DAY_MS; from += stepMs) await reindex(db, table, { from, to: from + stepMs })
  }
}
