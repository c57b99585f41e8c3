import { statfs } from 'node:fs/promises'
import { DAY_MS, HOUR_MS } from '../model/time.ts'
import type { Database } from './database.ts'
import { ATTEMPT_TABLES, STORED_TIMES } from './span-tables.ts'
import { join, raw, type Sql, sql } from './sql.ts'

export interface DiskUse {
  usedBytes: number
  parts: number
  /** Of the fullest disk; null where the database user may not read that. */
  freeBytes: number | null
  totalBytes: number | null
  /** What all files take there, as `df` says. The rest of the total may be reserved. Null on a server, which does not tell. */
  takenBytes: number | null
  /** What a day adds at the pace of the last 24 hours, before anything expires. */
  growthBytesPerDay: number
}

/** A system table, from one replica of each shard on a cluster. */
export function systemTable(name: 'parts' | 'detached_parts' | 'disks', cluster: string | undefined): Sql {
  return cluster === undefined ? raw(`system.${name}`) : sql`cluster(${cluster}, ${raw(`system.${name}`)})`
}

export async function readParts(
  db: Database,
  cluster: string | undefined,
): Promise<Pick<DiskUse, 'usedBytes' | 'parts'>> {
  const [row] = await db.query<Pick<DiskUse, 'usedBytes' | 'parts'>>(sql`
    SELECT sum(bytes_on_disk) AS usedBytes, count() AS parts
    FROM ${systemTable('parts', cluster)} WHERE database = currentDatabase() AND active`)
  return row ?? { usedBytes: 0, parts: 0 }
}

export async function readDiskUse(db: Database, cluster: string | undefined, dataDir?: string): Promise<DiskUse> {
  const { usedBytes, parts } = await readParts(db, cluster)
  const [disk] = await db
    .query<{ free: number; total: number }>(sql`
      SELECT free_space AS free, total_space AS total FROM ${systemTable('disks', cluster)} ORDER BY free LIMIT 1`)
    .catch(() => [])
  const count = (where: Sql): Sql =>
    join(
      ATTEMPT_TABLES.map((table) => sql`(SELECT count() FROM ${raw(table)} WHERE ${where})`),
      ' + ',
    )
  const [rows] = await db.query<{ stored: number; recent: number; age_ms: number | null }>(sql`
    SELECT ${count(sql`1`)} AS stored, ${count(sql`start_time >= now64(6) - INTERVAL 1 DAY`)} AS recent,
      (toInt64(now()) - toInt64(min(first))) * 1000 AS age_ms
    FROM ${STORED_TIMES}`)
  const local = dataDir === undefined ? undefined : await statfs(dataDir)
  const recentBytes = rows?.stored ? (usedBytes * rows.recent) / rows.stored : 0
  const observedMs = Math.min(DAY_MS, Math.max(HOUR_MS, rows?.age_ms ?? 0))
  return {
    usedBytes,
    parts,
    freeBytes: disk?.free ?? null,
    totalBytes: disk?.total ?? null,
    takenBytes: local ? (local.blocks - local.bfree) * local.bsize : null,
    growthBytesPerDay: Math.round((recentBytes * DAY_MS) / observedMs),
  }
}
