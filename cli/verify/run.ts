import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { openEmbedded } from '../../store/connection/embedded.ts'
import { Lane } from '../../store/connection/lane.ts'
import { openServer } from '../../store/connection/server.ts'
import { LANE_SETTINGS } from '../../store/connection/settings.ts'
import { saysCorrupt } from '../../store/damage/errors.ts'
import { repair, type Verification, verify } from '../../store/damage/verify.ts'
import { openStore, type StoreOptions } from '../../store/index.ts'
import { checkCompatible, hasMigrationsTable, loadMigrations, readApplied } from '../../store/schema/migrate.ts'
import { CommandError } from '../client/command.ts'

/** Undefined on a server. It throws for a data directory that holds nothing, which opening would create. */
function journalOf({ clickhouseUrl, dataDir }: StoreOptions): string | undefined {
  if (clickhouseUrl !== undefined) return undefined
  if (!existsSync(join(dataDir, 'clickhouse'))) throw new CommandError(`${dataDir} holds no Retrylens data.`)
  return join(dataDir, 'journal')
}

/** Opens the engine alone, since opening the store would migrate and repair. */
export async function verifyOnly(options: StoreOptions): Promise<Verification> {
  const journal = journalOf(options)
  const { clickhouseUrl } = options
  const engine =
    clickhouseUrl === undefined
      ? await openEmbedded(options.dataDir, options.engineMemoryBytes)
      : await openServer({ ...options, clickhouseUrl, mustExist: true })
  try {
    const db = await Lane.open(engine, LANE_SETTINGS.upkeep, 1)
    if (!(await hasMigrationsTable(db, engine.cluster)))
      throw new CommandError('This database holds no Retrylens data.')
    const migrations = await loadMigrations()
    // Damage to this table is reported with the rest.
    const applied = await readApplied(db).catch((error) => (saysCorrupt(error) ? migrations : Promise.reject(error)))
    checkCompatible(applied, migrations)
    if (applied.length < migrations.length) {
      throw new CommandError('This data is in an older format. Starting the service upgrades it, and so does --repair.')
    }
    return await verify(db, journal)
  } finally {
    await engine.close()
  }
}

export async function repairAndVerify(options: StoreOptions, recount: boolean): Promise<Verification> {
  const journal = journalOf(options)
  const store = await openStore(options)
  try {
    const mended = await repair(store, recount)
    return { ...(await verify(store.repairs.db, journal)), mended }
  } finally {
    await store.close()
  }
}
