import type { Database } from '../database.ts'
import { STORED_TIMES } from '../span-tables.ts'
import { instant, sql } from '../sql.ts'

export interface Contents {
  /** False until the first attempt is stored. Figures outlive their attempts. */
  hasData: boolean
  /** The start of the latest stored attempt, in epoch milliseconds. */
  lastAttemptAt: number | null
}

export async function readContents(db: Database): Promise<Contents> {
  const [stored] = await db.query<{ newest: number | null; rollups: number }>(sql`
    SELECT toUnixTimestamp64Milli(max(last)) AS newest, (SELECT count() FROM rollup_1h) AS rollups FROM ${STORED_TIMES}`)
  return { hasData: Boolean(stored?.newest || stored?.rollups), lastAttemptAt: stored?.newest || null }
}

export async function hasAttemptsBefore(db: Database, time: number): Promise<boolean> {
  return (await db.query(sql`SELECT 1 FROM ${STORED_TIMES} WHERE first < ${instant(time)}`)).length > 0
}
