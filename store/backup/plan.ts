import { z } from 'zod'
import type { Database } from '../database.ts'
import type { Store } from '../index.ts'
import { TIERS } from '../rollup/tiers.ts'
import { type AppliedMigration, readApplied } from '../schema/migrate.ts'
import { instant, raw, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'

export const chunkSchema = z.object({
  table: z.string().regex(/^\w+$/),
  /** Epoch milliseconds, for the tables that are split by time. */
  from: z.number().optional(),
  to: z.number().optional(),
  rows: z.number(),
})

export const planSchema = z.object({
  migrations: z.array(z.object({ version: z.number(), name: z.string(), checksum: z.string() })),
  chunks: z.array(chunkSchema),
})

export type Chunk = z.infer<typeof chunkSchema>
export interface BackupPlan {
  migrations: AppliedMigration[]
  chunks: Chunk[]
}

const CHUNK_ROWS = 100_000
/** These are made again from the rest, or mean nothing to another database. */
const LEFT_OUT = [
  'migrations',
  'heartbeats',
  'dirty_buckets',
  'attempt_index',
  'service_versions',
  'store_state',
  'counters',
]

/**
 * Copied in this order while writes go on, the attempts are at least as new as the rollups, which a restore rebuilds
 * from them, and the watermarks are at least as new as any deletion.
 */
const LAST = [...TIERS.map(({ table }) => table), 'attempts', 'watermarks']

export function timeColumn(table: string): string | undefined {
  if (table === 'attempts') return 'start_time'
  return TIERS.some((tier) => tier.table === table) ? 'bucket' : undefined
}

export async function backedUpTables(db: Database): Promise<string[]> {
  const tables = await db.query<{ name: string }>(sql`
    SELECT name FROM system.tables
    WHERE database = currentDatabase() AND engine != 'MaterializedView' AND NOT endsWith(name, '_local')
      AND name NOT IN ${LEFT_OUT}
    ORDER BY indexOf(${LAST}, name), name`)
  return tables.map(({ name }) => name)
}

export async function planBackup({ intake, upkeep: db }: Store): Promise<BackupPlan> {
  await intake.flush()
  const chunks: Chunk[] = []
  for (const table of await backedUpTables(db)) chunks.push(...(await chunksOf(db, table)))
  return { migrations: await readApplied(db), chunks }
}

async function chunksOf(db: Database, table: string): Promise<Chunk[]> {
  const time = timeColumn(table)
  if (time === undefined) {
    const [counted] = await db.query<{ rows: number }>(sql`SELECT count() AS rows FROM ${raw(table)} FINAL`)
    return [{ table, rows: counted?.rows ?? 0 }]
  }
  // A restore would rebuild a bucket from the stray attempts behind the watermark, and lose the rest of its count.
  const kept = table === 'attempts' ? sql`start_time >= ${instant((await readWatermarks(db)).attempts)}` : sql`1`
  // A chunk is the run of seconds whose running total of rows falls in one multiple of the chunk size.
  const runs = await db.query<{ first: number; last: number; total: number }>(sql`
    SELECT min(second) * 1000 AS first, max(second) * 1000 AS last, sum(rows) AS total
    FROM (SELECT second, rows, sum(rows) OVER (ORDER BY second) AS running
      FROM (SELECT toUInt32(${raw(time)}) AS second, count() AS rows FROM ${raw(table)} FINAL
        WHERE ${kept} GROUP BY second))
    GROUP BY intDiv(running, ${CHUNK_ROWS}) ORDER BY first`)
  return runs.map(({ first, last, total }, index) => ({
    table,
    from: first,
    to: runs[index + 1]?.first ?? last + 1000,
    rows: total,
  }))
}
