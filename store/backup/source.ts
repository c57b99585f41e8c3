import { join } from 'node:path'
import { Lane } from '../connection/lane.ts'
import { openServer } from '../connection/server.ts'
import { LANE_SETTINGS } from '../connection/settings.ts'
import { readUnloaded } from '../damage/parts.ts'
import { readDamage } from '../damage/record.ts'
import { StoreSetupError } from '../database.ts'
import type { StoreOptions } from '../index.ts'
import { checkCompatible, loadMigrations, readApplied } from '../schema/migrate.ts'
import { FOLDED_SUCCESSES } from '../span-tables.ts'
import { sql } from '../sql.ts'
import { prepareInsert } from '../write/insert.ts'
import { Journal } from '../write/journal.ts'
import { backedUpTables } from './plan.ts'
import { openSnapshot } from './snapshot.ts'

type Warn = (text: string) => void

/** Reads a store as it is, in whichever format. Nothing is created or migrated, so the version that wrote it still can. */
export async function withSource<Result>(
  options: StoreOptions,
  warn: Warn,
  work: (db: Lane) => Promise<Result>,
): Promise<Result> {
  const [engine, snapshot] =
    options.clickhouseUrl === undefined
      ? await openSnapshot(options.dataDir, options.engineMemoryBytes)
      : [await openServer({ ...options, clickhouseUrl: options.clickhouseUrl, mustExist: true })]
  try {
    const db = await Lane.open(engine, LANE_SETTINGS.upkeep, 1)
    if (!(await backedUpTables(db)).includes('attempts')) {
      throw new StoreSetupError(
        'There is no Retrylens data here, or an upgrade is unfinished: start the service to finish it.',
      )
    }
    checkCompatible(await readApplied(db), await loadMigrations())
    if (snapshot) await settle(db, snapshot, warn)
    return await work(db)
  } finally {
    await engine.close()
  }
}

/** Moves the snapshot's journal to its tables, and tells of damage that no service has reported yet. */
async function settle(db: Lane, snapshot: string, warn: Warn): Promise<void> {
  const leaveOut = (what: string): void =>
    warn(`${what} is damaged, and is not in this backup. "retrylens verify --repair" may save some of it.`)
  await db.command(sql`SYSTEM STOP MERGES`)
  const tables = await backedUpTables(db)
  const journal = await Journal.open(join(snapshot, 'journal'), async (blocks, damaged) => {
    if (damaged.length > 0) leaveOut('Some of the journal')
    // A restore rebuilds the rollups, so these need no marks.
    const rows = blocks.map((block) => block.rows)
    if (rows.length === 0) return
    if (tables.includes(FOLDED_SUCCESSES)) await (await prepareInsert(db))(rows)
    else await db.insertNative('attempts', rows)
  })
  await journal.flush().finally(() => journal.close())

  const reported = tables.includes('damage') ? await readDamage(db) : []
  for (const { id, source } of await readUnloaded(db, true)) {
    if (!reported.some((damage) => damage.id === id)) leaveOut(`A part of ${source}`)
  }
}
