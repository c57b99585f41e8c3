import type { Range } from '../../model/range.ts'
import type { Database } from '../database.ts'
import { raw, sql, startsWithin } from '../sql.ts'

/** Makes the rows of `attempt_index` for a range again, with the query of the view that makes them at each insert. */
export async function reindex(db: Database, range: Range): Promise<void> {
  const [view] = await db.query<{ query: string }>(sql`
    SELECT as_select AS query FROM system.tables WHERE database = currentDatabase() AND name = 'attempt_index_view'`)
  if (!view) return
  const source = sql`FROM (SELECT * FROM attempts WHERE ${startsWithin(range)})`
  await db.command(sql`INSERT INTO attempt_index ${raw(view.query.replace(/FROM \S+/, source.text))}`)
}
