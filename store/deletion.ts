import type { Database } from './database.ts'
import { localName } from './schema/render.ts'
import { raw, type Sql, sql } from './sql.ts'

/** The table that holds the rows, which on a cluster is not the one that is read and written. */
export function holderOf(table: string, cluster: string | undefined): string {
  return cluster === undefined ? table : localName(table)
}

export function alterHolder(holder: string, cluster: string | undefined): Sql {
  return sql`ALTER TABLE ${raw(holder)}${cluster === undefined ? sql`` : sql` ON CLUSTER ${cluster}`}`
}

/** Waits for one replica of each shard, so that a node that is down holds nothing up. */
export function deleteRows(db: Database, cluster: string | undefined, table: string, condition: Sql): Promise<void> {
  return db.command(
    sql`${alterHolder(holderOf(table, cluster), cluster)} DELETE WHERE ${condition} SETTINGS mutations_sync = 1`,
  )
}
