import { DAY_MS, floorTo, HOUR_MS } from '../model/time.ts'
import type { Database } from './database.ts'
import { alterHolder, deleteRows, holderOf } from './deletion.ts'
import { readParts, systemTable } from './disk.ts'
import type { Store } from './index.ts'
import { TIERS } from './rollup/tiers.ts'
import { ATTEMPT_TABLES, STORED_TIMES } from './span-tables.ts'
import { second, sql, startsWithin } from './sql.ts'
import { advanceWatermark, readWatermarks, type Watermarks } from './watermarks.ts'

type Expiring = Exclude<keyof Watermarks, 'cutoff'>

/** The tables behind each watermark. */
const EXPIRING: Record<Expiring, string[]> = {
  attempts: [...ATTEMPT_TABLES, 'attempt_index', 'service_versions'],
  tenSeconds: TIERS.filter(({ expiry }) => expiry === 'tenSeconds').map(({ table }) => table),
  coarse: TIERS.filter(({ expiry }) => expiry === 'coarse').map(({ table }) => table),
}

const startOfMonth = (time: number): number => new Date(floorTo(time, DAY_MS)).setUTCDate(1)
const endOfPartition = (name: Expiring, start: number): number =>
  name === 'coarse' ? startOfMonth(start + 31 * DAY_MS) : start + DAY_MS

/** Deletes what has expired. A watermark always moves before the data behind it goes. */
export class Expiry {
  readonly #store: Store
  readonly #db: Database
  readonly #cluster: string | undefined

  constructor(store: Store) {
    this.#store = store
    this.#db = store.upkeep
    this.#cluster = store.cluster
  }

  /** Age goes by `now`, the earliest that it can be. Making room cannot wait so long for a clock, and goes by `likelyNow`. */
  async sweep(now: number, likelyNow = now): Promise<void> {
    const { attemptsMs, rollupsMs, maxDiskBytes } = this.#store.retention
    const day = floorTo(now - attemptsMs, DAY_MS)
    await this.#expire('attempts', day)
    await this.#expire('tenSeconds', day)
    await this.#expire('coarse', startOfMonth(now - Math.max(rollupsMs, attemptsMs)))
    if (maxDiskBytes !== undefined) await this.#makeRoom(maxDiskBytes, likelyNow)
    await this.#forgetSessions(now)
  }

  async #makeRoom(maxDiskBytes: number, now: number): Promise<void> {
    while ((await readParts(this.#db, this.#cluster)).usedBytes > maxDiskBytes) {
      // A replica that has not deleted yet would report the old size, and cost another day.
      if (!(await this.#shedOldest(now)) || this.#cluster !== undefined) return
    }
  }

  /** A sign-out matters only until the cookie would have run out. */
  async #forgetSessions(now: number): Promise<void> {
    const hasRunOut = sql`expires_ms < ${Math.floor(now)}`
    const found = await this.#db.query(sql`SELECT 1 FROM ended_sessions WHERE ${hasRunOut} LIMIT 1`)
    if (found.length > 0) await deleteRows(this.#db, this.#cluster, 'ended_sessions', hasRunOut)
  }

  /** Moves the watermark only past data that exists, so that raising the retention later still admits old spans. */
  async #expire(name: Expiring, wanted: number): Promise<void> {
    const current = (await readWatermarks(this.#db))[name]
    const keptFrom = Math.max(current, wanted)
    const expired = await this.#db.query<{ table: string; partition: string }>(sql`
      SELECT DISTINCT table, partition FROM ${systemTable('parts', this.#cluster)}
      WHERE database = currentDatabase() AND active AND table IN ${EXPIRING[name].map((table) => holderOf(table, this.#cluster))}
        AND partition < ${new Date(Math.max(0, keptFrom)).toISOString().slice(0, 10)}`)
    const ends = expired.map(({ partition }) => endOfPartition(name, Date.parse(partition)))
    const reached = Math.min(keptFrom, Math.max(...ends))
    if (reached > current) {
      await this.#advance(name, reached)
      // For some seconds, readers still choose these tables over the minutes. So the next sweep deletes.
      if (name === 'tenSeconds') return
    }
    for (const { table, partition } of expired) {
      await this.#db.command(sql`${alterHolder(table, this.#cluster)} DROP PARTITION ${partition}`)
    }
  }

  /** Gives up the oldest day of attempts or, once only today is left, its oldest hour. The last hour always stays. */
  async #shedOldest(now: number): Promise<boolean> {
    const [row] = await this.#db.query<{ oldest: number | null }>(
      sql`SELECT toUInt32(min(first)) * 1000 AS oldest FROM ${STORED_TIMES}`,
    )
    if (row?.oldest == null) return false
    const latest = floorTo(now - HOUR_MS, HOUR_MS)
    const nextDay = floorTo(row.oldest, DAY_MS) + DAY_MS
    if (nextDay <= latest) {
      await this.#expire('attempts', nextDay)
      return true
    }
    const nextHour = floorTo(row.oldest, HOUR_MS) + HOUR_MS
    if (nextHour > latest) return false
    await this.#advance('attempts', nextHour)
    const expired = {
      ...Object.fromEntries(ATTEMPT_TABLES.map((table) => [table, startsWithin({ from: 0, to: nextHour })])),
      attempt_index: sql`second < ${second(nextHour)}`,
    }
    for (const [table, condition] of Object.entries(expired)) {
      await deleteRows(this.#db, this.#cluster, table, condition)
    }
    return true
  }

  /**
   * Nothing behind the attempts' watermark is rebuilt, so what was acknowledged there is counted first. Later attempts
   * are left waiting: on a full disk, this deletion may be what makes room for them.
   */
  async #advance(name: Expiring, time: number): Promise<void> {
    if (name === 'attempts') {
      await this.#store.cutoff.raise(time)
      await this.#store.intake.flushBefore(time)
      await this.#store.rollups.catchUp(time)
    }
    await advanceWatermark(this.#db, name, time)
  }
}
