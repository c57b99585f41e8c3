import { createHash } from 'node:crypto'
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { MINUTE_MS } from '../../model/time.ts'
import { type Database, StoreSetupError } from '../database.ts'
import { packagePath } from '../package-root.ts'
import { raw, sql } from '../sql.ts'
import { backfill, reindex } from '../write/reindex.ts'
import { withLock } from './lock.ts'
import { parseStatements, render, type Statement } from './render.ts'
import { isBeingReplaced, replaceTable } from './replace-table.ts'

export interface Migration {
  version: number
  name: string
  checksum: string
  statements: Statement[]
}

export type AppliedMigration = Omit<Migration, 'statements'>

export const MIGRATIONS_TABLE: Statement = {
  text: `CREATE TABLE IF NOT EXISTS migrations (version UInt32, name String, checksum String)
ENGINE = ReplacingMergeTree ORDER BY version SETTINGS fsync_after_insert = 1, fsync_part_directory = 1`,
  shardBy: 'version',
}

export async function loadMigrations(folder = packagePath('migrations')): Promise<Migration[]> {
  const names = (await readdir(folder)).filter((name) => /^\d+_.*\.sql$/.test(name)).sort()
  return Promise.all(
    names.map(async (name) => {
      const statements = parseStatements(await readFile(join(folder, name), 'utf8'))
      // Comments and line endings are left out, since a checkout may change them and the schema stays the same.
      const essence = JSON.stringify(statements.map(({ text, shardBy }) => [text.replace(/\s+/g, ' '), shardBy]))
      return {
        version: Number.parseInt(name, 10),
        name,
        statements,
        checksum: createHash('sha256').update(essence).digest('hex'),
      }
    }),
  )
}

/** The lock is kept in this table, so it is made ahead of its migration. */
const LOCK_TABLE = /^CREATE TABLE IF NOT EXISTS heartbeats\b/

/**
 * Migrates a database that processes share. They take turns: a statement that is safe to repeat can still fail beside
 * another's, or bring back what a later one has dropped.
 */
export async function migrateInTurn(db: Database, migrations: Migration[], cluster: string | undefined): Promise<void> {
  const applied = (await hasMigrationsTable(db, cluster)) ? await readApplied(db) : []
  checkCompatible(applied, migrations)
  // An ordinary start sends no DDL, which on a cluster goes through Keeper to every node.
  if (applied.length === migrations.length) return
  const lockTable = migrations.flatMap(({ statements }) => statements).filter(({ text }) => LOCK_TABLE.test(text))
  for (const text of lockTable.flatMap((statement) => render(statement, cluster))) await db.command(raw(text))
  await withLock(db, (locked) => migrate(locked, migrations, cluster))
}

/**
 * Applies what is missing. Every statement can be repeated, and a migration is recorded only after its last one,
 * so an interruption does no harm.
 */
export async function migrate(db: Database, migrations: Migration[], cluster: string | undefined): Promise<void> {
  const run = async (statement: Statement): Promise<void> => {
    if (statement.replaces) return replaceTable(db, statement.replaces, statement, cluster)
    for (const text of render(statement, cluster)) await db.command(raw(text))
    if (statement.backfills) await backfill(db, statement.backfills, cluster)
  }
  if (!(await hasMigrationsTable(db, cluster))) await run(MIGRATIONS_TABLE)
  const applied = await readApplied(db)
  checkCompatible(applied, migrations)
  // Even the statements before a replacement need their table back.
  for (const statement of migrations.flatMap(({ statements }) => statements)) {
    if (statement.replaces && (await isBeingReplaced(db, statement.replaces, cluster))) await run(statement)
  }
  for (const { statements, ...entry } of migrations) {
    if (applied.some(({ version }) => version === entry.version)) continue
    for (const statement of statements) await run(statement)
    // While the view was being made again, an older process may still have been storing attempts.
    if (statements.some(({ replaces }) => replaces === 'attempts')) {
      await reindex(db, 'attempt_index', { from: Date.now() - 2 * MINUTE_MS, to: Date.now() + MINUTE_MS })
    }
    await db.insert('migrations', [entry])
  }
}

export function readApplied(db: Database): Promise<AppliedMigration[]> {
  return db.query(sql`SELECT version, name, checksum FROM migrations FINAL ORDER BY version`)
}

export function checkCompatible(applied: AppliedMigration[], migrations: Migration[]): void {
  for (const { version, name, checksum } of applied) {
    const known = migrations.find((migration) => migration.version === version)
    if (!known) {
      throw new StoreSetupError(
        `This data was written by a newer Retrylens (it has migration ${name}); upgrade Retrylens to open it.`,
      )
    }
    if (known.checksum !== checksum) {
      throw new StoreSetupError(
        `Migration ${known.name} differs from the one that this data was made with; restore that file from the release.`,
      )
    }
  }
}

/** Throws if the tables were made for a cluster and none is named, or the other way round. */
export async function hasMigrationsTable(db: Database, cluster: string | undefined): Promise<boolean> {
  const [table] = await db.query<{ engine: string }>(
    sql`SELECT engine FROM system.tables WHERE database = currentDatabase() AND name = 'migrations'`,
  )
  if (!table) return false
  if ((table.engine === 'Distributed') === (cluster !== undefined)) return true
  throw new StoreSetupError(
    cluster === undefined
      ? 'This database was made for a cluster; pass its name with --cluster.'
      : 'This database was made without --cluster; back it up and restore it into a new database on the cluster.',
  )
}
