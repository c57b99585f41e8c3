import type { Database } from '../database.ts'
import { alterHolder } from '../deletion.ts'
import { sql } from '../sql.ts'

/** A replica counts towards an insert's quorum once it has fetched the part, which by default it does not fsync. */
export async function syncFetchedParts(db: Database, cluster: string): Promise<void> {
  const tables = await db.query<{ name: string }>(sql`
    SELECT name FROM system.tables
    WHERE database = currentDatabase() AND engine_full LIKE '%fsync_after_insert = 1%'
      AND engine_full NOT LIKE '%min_compressed_bytes_to_fsync_after_fetch%'`)
  for (const { name } of tables) {
    await db.command(sql`${alterHolder(name, cluster)} MODIFY SETTING min_compressed_bytes_to_fsync_after_fetch = 1`)
  }
}
