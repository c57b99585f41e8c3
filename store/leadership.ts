import { randomUUID } from 'node:crypto'
import type { Database } from './database.ts'
import { sql } from './sql.ts'

export const HEARTBEAT_MS = 1000
export const LEASE_MS = 10_000
/** A lease that ends later than this was written under a clock that ran ahead, and would outlive its process. */
const LONGEST_LEASE_MS = 60_000
/** A newcomer waits this long, so that two who start together see each other before either leads. */
const SETTLE_MS = 1500

export const IS_ALIVE = sql`
  alive_until BETWEEN now64() AND now64() + toIntervalMillisecond(${LONGEST_LEASE_MS}) AND NOT resigned`

/** Begins, renews or ends a process's lease on each of the duties. */
export function sendHeartbeat(db: Database, duties: string[], process: string, resigned: boolean): Promise<void> {
  return db.command(sql`
    INSERT INTO heartbeats
    SELECT arrayJoin(${duties}), ${process}, now64(), now64() + toIntervalMillisecond(${LEASE_MS}), ${Number(resigned)}`)
}

/**
 * Picks one process for each duty among those that share a database. ClickHouse has no compare-and-swap, so two can
 * overlap after a long stall; the duties are written to tolerate that, and this only spares them the double work.
 */
export class Leadership {
  readonly #db: Database
  readonly #offered = new Set<string>()
  #process = randomUUID()
  #led = new Set<string>()
  #validUntil = 0

  constructor(db: Database) {
    this.#db = db
  }

  /** Asking is also the offer to do the duty. */
  leads(duty: string): boolean {
    this.#offered.add(duty)
    return this.#led.has(duty) && performance.now() < this.#validUntil
  }

  async beat(): Promise<void> {
    if (this.#offered.size === 0) return
    const began = performance.now()
    // Someone may have taken over by now, so a process that was away rejoins as the newest.
    if (began > this.#validUntil) this.#process = randomUUID()
    await this.#announce(false)
    const duties = await this.#db.query<{ duty: string; leads: number }>(sql`
      SELECT duty, argMin(process, (since, process)) = ${this.#process}
        AND min(since) < now64() - toIntervalMillisecond(${SETTLE_MS}) AS leads
      FROM heartbeats FINAL
      WHERE ${IS_ALIVE}
      GROUP BY duty HAVING countIf(process = ${this.#process}) > 0`)
    this.#led = new Set(duties.filter(({ leads }) => leads).map(({ duty }) => duty))
    // One whose own lease does not count rejoins too.
    this.#validUntil = duties.length === 0 ? 0 : began + LEASE_MS - 2 * HEARTBEAT_MS
  }

  async resign(): Promise<void> {
    this.#led.clear()
    if (this.#offered.size > 0) await this.#announce(true)
  }

  #announce(resigned: boolean): Promise<void> {
    return sendHeartbeat(this.#db, [...this.#offered], this.#process, resigned)
  }
}
