import { z } from 'zod'
import { SET_ASIDE } from '../damage/parts.ts'
import type { Database } from '../database.ts'
import type { Store } from '../index.ts'
import { SHORTCUT_TIERS, TIERS, tierNamed } from '../rollup/tiers.ts'
import { readRuns } from '../runs.ts'
import { type AppliedMigration, readApplied } from '../schema/migrate.ts'
import { ATTEMPT_TABLES } from '../span-tables.ts'
import { instant, raw, type Sql, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'

export const chunkSchema = z.object({
  table: z.string().regex(/^\w+$/),
  /** Epoch milliseconds, for the tables that are split by time. */
  from: z.number().optional(),
  to: z.number().optional(),
  /** For a large table of records: which of how many shares this is, counting from 0. */
  share: z.number().optional(),
  shares: z.number().optional(),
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

const SHARE_BYTES = 16 * 2 ** 20
/** These are made again from the rest, or mean nothing to another database. */
const LEFT_OUT = [
  'migrations',
  'heartbeats',
  'dirty_buckets',
  'dirty_hours',
  ...SHORTCUT_TIERS.map(({ table }) => table),
  'attempt_index',
  'service_versions',
  'store_state',
  'counters',
  'sender_clocks',
  'refusals',
]

/**
 * Copied in this order while writes go on, the attempts are at least as new as the rollups, which a restore rebuilds
 * from them, and the watermarks are at least as new as any deletion.
 */
const LAST = [...TIERS.map(({ table }) => table), ...ATTEMPT_TABLES, 'watermarks']

export function timeColumn(table: string): string | undefined {
  if (ATTEMPT_TABLES.includes(table)) return 'start_time'
  return tierNamed(table) ? 'bucket' : undefined
}

export async function backedUpTables(db: Database): Promise<string[]> {
  const tables = await db.query<{ name: string }>(sql`
    SELECT name FROM system.tables
    WHERE database = currentDatabase() AND engine != 'MaterializedView' AND NOT endsWith(name, '_local')
      AND NOT endsWith(name, ${SET_ASIDE}) AND name NOT IN ${LEFT_OUT}
    ORDER BY indexOf(${LAST}, name), name`)
  return tables.map(({ name }) => name)
}

/** For a store that is running, whose journal may hold acknowledged attempts. */
export async function planBackup({ intake, upkeep }: Store): Promise<BackupPlan> {
  await intake.flush()
  return planTables(upkeep)
}

export async function planTables(db: Database): Promise<BackupPlan> {
  const chunks: Chunk[] = []
  for (const table of await backedUpTables(db)) chunks.push(...(await chunksOf(db, table)))
  return { migrations: await readApplied(db), chunks }
}

async function chunksOf(db: Database, table: string): Promise<Chunk[]> {
  const time = timeColumn(table)
  if (time === undefined) return sharesOf(db, table)
  // A restore would rebuild a bucket from the stray attempts behind the watermark, and lose the rest of its count.
  const kept = ATTEMPT_TABLES.includes(table)
    ? sql`start_time >= ${instant((await readWatermarks(db)).attempts)}`
    : sql`1`
  return (await readRuns(db, table, raw(time), kept)).map((run) => ({ table, ...run }))
}

export async function holdsRecords(db: Database, table: string): Promise<boolean> {
  return (await db.query<{ name: string }>(sql`DESCRIBE ${raw(table)}`)).some(({ name }) => name === 'record')
}

/** By ID, so that a record that changes during the backup stays in its share. */
export const shareOf = (shares: number): Sql => sql`cityHash64(id) % ${shares}`

/** Only the tables of records can grow large without a time to split them by. */
async function sharesOf(db: Database, table: string): Promise<Chunk[]> {
  const size = (await holdsRecords(db, table)) ? sql`sum(length(record))` : sql`0`
  const [{ rows = 0, bytes = 0 } = {}] = await db.query<{ rows: number; bytes: number }>(
    sql`SELECT count() AS rows, ${size} AS bytes FROM ${raw(table)} FINAL`,
  )
  const shares = Math.ceil(bytes / SHARE_BYTES)
  if (shares <= 1) return [{ table, rows }]
  const counted = await db.query<{ share: number; rows: number }>(
    sql`SELECT ${shareOf(shares)} AS share, count() AS rows FROM ${raw(table)} FINAL GROUP BY share ORDER BY share`,
  )
  return counted.map((chunk) => ({ table, shares, ...chunk }))
}
