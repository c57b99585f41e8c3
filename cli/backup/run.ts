import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { type BackupPlan, type Chunk, planTables } from '../../store/backup/plan.ts'
import { withSource } from '../../store/backup/source.ts'
import { exportChunk, importChunk } from '../../store/backup/transfer.ts'
import { mendShards } from '../../store/cluster/mend.ts'
import { openStore, type Store, type StoreOptions } from '../../store/index.ts'
import { hasAttemptsBefore } from '../../store/read/contents.ts'
import { advanceShortcuts } from '../../store/rollup/shortcuts.ts'
import { checkCompatible, loadMigrations } from '../../store/schema/migrate.ts'
import { ATTEMPT_TABLES } from '../../store/span-tables.ts'
import { getBytes, getJson } from '../client/api.ts'
import { type ClientOptions, CommandError } from '../client/command.ts'
import { type Manifest, type Progress, readChunk, readManifest, rowsOf, writeBackup } from './folder.ts'

export async function backUpService(folder: string, client: ClientOptions, progress: Progress): Promise<Manifest> {
  const plan = await getJson<BackupPlan>(client, 'backup')
  const read = ({ table, rows: _, ...which }: Chunk): Promise<Buffer> =>
    getBytes(client, `backup/${table}`, Object.fromEntries(Object.entries(which).map(([key, at]) => [key, `${at}`])))
  return writeBackup(folder, plan, read, progress)
}

export function backUpStore(folder: string, options: StoreOptions, progress: Progress): Promise<Manifest> {
  if (options.clickhouseUrl === undefined && !existsSync(join(options.dataDir, 'clickhouse'))) {
    throw new CommandError(`${options.dataDir} holds no Retrylens data.`)
  }
  return withSource(options, console.error, async (reads) =>
    writeBackup(folder, await planTables(reads), (chunk) => exportChunk({ reads }, chunk), progress),
  )
}

export async function restore(folder: string, options: StoreOptions, progress: Progress): Promise<Manifest> {
  const manifest = await readManifest(folder)
  checkCompatible(manifest.migrations, await loadMigrations())
  const allRows = rowsOf(manifest.chunks)
  const oldest = manifest.chunks.reduce(
    (time, { table, from = time }) => (ATTEMPT_TABLES.includes(table) ? Math.min(time, from) : time),
    Date.now(),
  )

  await withStore(options, async (store) => {
    await mendShards(store.upkeep, store.cluster)
    // In an empty store this marks the shortcuts as whole, so that the service does not build them all again.
    await advanceShortcuts(store.upkeep)
    // The backup's watermarks would expire older attempts that this store has of its own.
    const hasOlder = await hasAttemptsBefore(store.upkeep, oldest)
    let doneRows = 0
    // Watermarks first, so that no bucket is rebuilt from attempts that were being deleted as they were copied.
    const isWatermarks = ({ table }: Chunk): number => Number(table === 'watermarks')
    for (const chunk of manifest.chunks.toSorted((a, b) => isWatermarks(b) - isWatermarks(a))) {
      if (!isWatermarks(chunk) || !hasOlder) await importChunk(store, chunk, await readChunk(folder, chunk.file))
      doneRows += chunk.rows
      progress(doneRows, allRows)
    }
  })
  return manifest
}

async function withStore<Result>(options: StoreOptions, work: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await openStore(options)
  try {
    return await work(store)
  } finally {
    await store.close()
  }
}
