import type { Database } from '../database.ts'
import { sql, startsWithin } from '../sql.ts'

export interface Contents {
  /** False until the first attempt is stored. Figures outlive their attempts. */
  hasData: boolean
  /** The start of the latest stored attempt, in epoch milliseconds. */
  lastAttemptAt: number | null
}

export async function readContents(db: Database): Promise<Contents> {
  const [stored] = await db.query<{ last: number; rollups: number }>(sql`
    SELECT toUnixTimestamp64Milli(max(start_time)) AS last, (SELECT count() FROM rollup_1h) AS rollups FROM attempts`)
  return { hasData: Boolean(stored?.last || stored?.rollups), lastAttemptAt: stored?.last || null }
}

export async function hasAttemptsBefore(db: Database, time: number): Promise<boolean> {
  return (await db.query(sql`SELECT 1 FROM attempts WHERE ${startsWithin({ from: 0, to: time })} LIMIT 1`)).length > 0
}
