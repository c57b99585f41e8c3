import type { Range } from '../../model/range.ts'
import type { Database } from '../database.ts'
import { raw, sql, startsWithin } from '../sql.ts'

/** Makes a table's rows for a range of attempts again, with the query of the view that fills it. False if none does. */
export async function reindex(db: Database, table: string, range: Range): Promise<boolean> {
  const [view] = await db.query<{ query: string }>(sql`
    SELECT as_select AS query FROM system.tables
    WHERE database = currentDatabase() AND engine = 'MaterializedView'
      AND match(create_table_query, ${String.raw` TO \S+\.${table}(_local)? `})`)
  if (!view) return false
  const source = sql`FROM (SELECT * FROM attempts WHERE ${startsWithin(range)})`
  await db.command(sql`INSERT INTO ${raw(table)} ${raw(view.query.replace(/FROM \S+/, source.text))}`)
  return true
}
