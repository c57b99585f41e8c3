import { join } from 'node:path'
import { Lane } from '../connection/lane.ts'
import { openServer } from '../connection/server.ts'
import { LANE_SETTINGS } from '../connection/settings.ts'
import { StoreSetupError } from '../database.ts'
import type { StoreOptions } from '../index.ts'
import { checkCompatible, loadMigrations, readApplied } from '../schema/migrate.ts'
import { sql } from '../sql.ts'
import { Journal } from '../write/journal.ts'
import { backedUpTables } from './plan.ts'
import { openSnapshot } from './snapshot.ts'

/** Reads a store as it is, in whichever format. Nothing is created or migrated, so the version that wrote it still can. */
export async function withSource<Result>(options: StoreOptions, work: (db: Lane) => Promise<Result>): Promise<Result> {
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
    if (snapshot) {
      await db.command(sql`SYSTEM STOP MERGES`)
      // A restore rebuilds the rollups, so these need no marks.
      const journal = await Journal.open(join(snapshot, 'journal'), (blocks) =>
        db.insertNative(
          'attempts',
          blocks.map(({ rows }) => rows),
        ),
      )
      await journal.flush().finally(() => journal.close())
    }
    return await work(db)
  } finally {
    await engine.close()
  }
}
