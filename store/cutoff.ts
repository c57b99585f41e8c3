import { MINUTE_MS } from '../model/time.ts'
import type { Database } from './database.ts'
import { advanceWatermark, readWatermarks } from './watermarks.ts'

/** The last hour never expires. The other half of it allows for clocks that differ. */
const ALWAYS_KEPT_MS = 30 * MINUTE_MS

/**
 * The time before which attempts are refused. Expiry raises it and then rolls up what is stored; a collector stores
 * and then checks it. So either expiry sees an attempt, or the collector sees that it must not acknowledge it.
 */
export class Cutoff {
  /** In epoch ms, as far as this process knows. */
  time = 0
  readonly #db: Database
  readonly #isShared: boolean

  /** `isShared` says that another process may raise it. */
  constructor(db: Database, isShared: boolean) {
    this.#db = db
    this.#isShared = isShared
  }

  async raise(time: number): Promise<void> {
    await advanceWatermark(this.#db, 'cutoff', time)
    this.time = Math.max(this.time, time)
  }

  async refresh(): Promise<void> {
    const { cutoff, attempts } = await readWatermarks(this.#db)
    this.time = Math.max(cutoff, attempts)
  }

  /** Whether an attempt that started then, and is stored by now, is sure to be counted. */
  async spares(start: number): Promise<boolean> {
    if (this.#isShared && start < Date.now() - ALWAYS_KEPT_MS) await this.refresh()
    return start >= this.time
  }
}
