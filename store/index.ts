import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Clock } from './clock/clock.ts'
import { healWatermarks } from './clock/heal.ts'
import { syncFetchedParts } from './cluster/durability.ts'
import { openEmbedded } from './connection/embedded.ts'
import type { Engine } from './connection/engine.ts'
import { Lane } from './connection/lane.ts'
import { openServer } from './connection/server.ts'
import { LANE_SETTINGS } from './connection/settings.ts'
import { Cutoff } from './cutoff.ts'
import { storeOrSetAside } from './damage/journal.ts'
import { Repairs } from './damage/repairs.ts'
import { type Database, StoreUnavailableError } from './database.ts'
import { type DiskUse, readDiskUse } from './disk.ts'
import { HEARTBEAT_MS, Leadership } from './leadership.ts'
import { type Reach, readReach } from './reach.ts'
import { type Figures, type FiguresQuery, readFigures } from './read/figures.ts'
import { cached, repeat } from './repeat.ts'
import { DEFAULT_RETENTION, type Retention } from './retention-periods.ts'
import { RollupBuilder } from './rollup/builder.ts'
import { type Coverage, readCoverage } from './rollup/plan.ts'
import { loadMigrations, migrate, migrateInTurn } from './schema/migrate.ts'
import { sql } from './sql.ts'
import { directIntake, type Intake } from './write/intake.ts'
import { Journal } from './write/journal.ts'
import { Refusals } from './write/refusals.ts'
import { AttemptWriter } from './write/writer.ts'

export interface StoreOptions {
  /** Where the embedded engine keeps its data. Unused with `clickhouseUrl`. */
  dataDir: string
  engineMemoryBytes?: number | undefined
  clickhouseUrl?: string | undefined
  /** Replaces the URL's, and needs no percent-encoding. */
  clickhousePassword?: string | undefined
  clickhouseCaFile?: string | undefined
  cluster?: string | undefined
  retention?: Retention | undefined
}

export interface Store {
  mode: Engine['mode']
  cluster: string | undefined
  retention: Retention
  /** For API requests, with limits on time, memory and rows. */
  reads: Lane
  /** For alert evaluation and delivery, so that no slow page delays them. */
  alerting: Database
  /** For rollups, expiry and backups: no limits. */
  upkeep: Lane
  /** For what a collector stores. */
  writes: Database
  intake: Intake
  writer: AttemptWriter
  rollups: RollupBuilder
  refusals: Refusals
  repairs: Repairs
  cutoff: Cutoff
  clock: Clock
  figures(query: FiguresQuery, db?: Database): Promise<Figures>
  coverage(): Promise<Coverage>
  diskUse(): Promise<DiskUse>
  reach(): Promise<Reach>
  /** True in one of the live processes that ask. Poll it: the answer changes when processes come and go. */
  leads(duty: string): boolean
  /** Rejects unless the database, with each of its shards, answers within two seconds. */
  ping(): Promise<void>
  close(): Promise<void>
}

/** Connects and migrates. Nothing is rolled up or expired until `startUpkeep`. */
export async function openStore(options: StoreOptions): Promise<Store> {
  const engine =
    options.clickhouseUrl === undefined
      ? await openEmbedded(options.dataDir, options.engineMemoryBytes)
      : await openServer({ ...options, clickhouseUrl: options.clickhouseUrl })
  try {
    return await assemble(engine, options)
  } catch (error) {
    await engine.close()
    throw error
  }
}

async function assemble(plain: Engine, { dataDir, retention = DEFAULT_RETENTION }: StoreOptions): Promise<Store> {
  const repairs = await Repairs.open(plain)
  const engine: Engine = { ...plain, recover: (error) => repairs.recover(error) }
  const { mode, cluster } = engine
  const upkeep = await Lane.open(engine, LANE_SETTINGS.upkeep, 2)
  await (mode === 'server' ? migrateInTurn : migrate)(upkeep, await loadMigrations(), cluster)
  if (cluster !== undefined) await syncFetchedParts(upkeep, cluster)
  const writes = await Lane.open(engine, LANE_SETTINGS.writes, 1)
  const alerting = await Lane.open(engine, LANE_SETTINGS.alerting, 2)
  const reads = await Lane.open(engine, LANE_SETTINGS.reads, mode === 'embedded' ? 3 : 8)
  const watch = await Lane.open(engine, LANE_SETTINGS.alerting, 1)

  await repairs.begin()
  const clock = await Clock.open(watch)
  // Before any span is refused. If it fails, as on a full disk, the upkeep tries again and reports why.
  await healWatermarks(upkeep, cluster, clock).catch(() => {})

  const writer = new AttemptWriter(writes)
  const intake =
    mode === 'embedded'
      ? await Journal.open(join(dataDir, 'journal'), storeOrSetAside(writer, repairs, dataDir))
      : directIntake(writer)

  const leadership = mode === 'server' ? new Leadership(watch) : undefined
  // A missed beat needs no report of its own: the lease runs out, and /readyz tells of the database.
  const heartbeat =
    leadership &&
    repeat(
      () => leadership.beat().then(() => HEARTBEAT_MS),
      () => {},
    )
  const coverage = cached(() => readCoverage(alerting), 5000)

  return {
    mode,
    cluster,
    retention,
    reads,
    alerting,
    upkeep,
    writes,
    intake,
    writer,
    rollups: new RollupBuilder(upkeep),
    refusals: new Refusals(),
    repairs,
    cutoff: new Cutoff(writes, mode === 'server'),
    clock,
    figures: async (query, db = reads) => readFigures(db, await coverage(), query),
    coverage,
    diskUse: cached(() => readDiskUse(reads, cluster, mode === 'embedded' ? dataDir : undefined), 10_000),
    reach: cached(() => readReach(reads, retention), 5000),
    leads: (duty) => leadership?.leads(duty) ?? true,
    ping: cached(() => ping(watch), 500),
    async close() {
      await intake.close()
      await repairs.close()
      await heartbeat?.stop()
      await leadership?.resign().catch(() => {})
      await engine.close()
    },
  }
}

async function ping(db: Database): Promise<void> {
  const answered = await Promise.race([
    db.query(sql`SELECT count() FROM migrations`),
    sleep(2000, undefined, { ref: false }),
  ])
  if (!answered) throw new StoreUnavailableError('The database did not answer within two seconds.')
}
