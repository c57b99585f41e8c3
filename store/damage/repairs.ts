import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { stableId } from '../../model/stable-id.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Engine } from '../connection/engine.ts'
import { Lane } from '../connection/lane.ts'
import { LANE_SETTINGS } from '../connection/settings.ts'
import { or, raw, sql } from '../sql.ts'
import { isPassing, partsNamedIn, saysCorrupt } from './errors.ts'
import { mendFlippedBit } from './flipped-bit.ts'
import { faultOf, listParts, type Part, readUnloaded } from './parts.ts'
import { rebuildDerived } from './rebuild-derived.ts'
import { DAMAGE, type Damage, readDamage } from './record.ts'
import { salvage } from './salvage.ts'

/** A query that met damage waits so long for its repair, and then fails. */
const MAX_WAIT_MS = 15_000

/** Sets damaged parts aside, keeps what is intact in them, rebuilds what is derived, and records all of it. */
export class Repairs {
  /** A lane of its own, which never waits for a repair. */
  readonly db: Lane
  readonly #engine: Engine
  readonly #stopping = new AbortController()
  #lastWork: Promise<unknown> = Promise.resolve()
  /** Found before the migrations have made a table for it, or while that could not be written. */
  readonly #unsaved = new Map<string, Damage>()
  readonly #untold: Damage[] = []
  #isMigrated = false
  #searchedAt = Number.NEGATIVE_INFINITY

  private constructor(engine: Engine, db: Lane) {
    this.#engine = engine
    this.db = db
  }

  static async open(engine: Engine): Promise<Repairs> {
    return new Repairs(engine, await Lane.open(engine, LANE_SETTINGS.upkeep, 1))
  }

  /** Call it once the tables are migrated. It takes up what the engine could not load, and waits a while for its repair. */
  async begin(): Promise<void> {
    this.#isMigrated = true
    await this.#withinWait(this.finish())
  }

  /** Given a query's failure, true if damage caused it and is now out of the way. */
  async recover(error: unknown): Promise<boolean> {
    const named = partsNamedIn(error)
    if (this.#engine.cluster !== undefined || isPassing(error) || (named.length === 0 && !saysCorrupt(error)))
      return false
    return this.#withinWait(this.#inTurn(() => this.#search(named, error)))
  }

  /** Repairs those of the parts that are damaged. Gives whether any was. */
  check(parts: readonly Part[]): Promise<boolean> {
    return this.#inTurn(() => this.#check(parts))
  }

  /** Records a loss that needs no repair, and rejects if it could not. */
  async report(damage: Damage): Promise<void> {
    this.#note(damage)
    await this.#inTurn(() => this.#despiteDamage(() => this.#save()))
  }

  /** Ends the repairs that an error, a crash or the lack of time left unfinished. */
  finish(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#noteUnloaded().finally(() => this.#finish())
    })
  }

  /** What has been found or repaired since the last call, for the log. */
  takeNews(): Damage[] {
    return this.#untold.splice(0)
  }

  async close(): Promise<void> {
    this.#stopping.abort()
    await this.#lastWork
  }

  async #search(named: string[], failure: unknown): Promise<boolean> {
    if (named.length > 0) {
      const parts = await this.#suspects(named)
      const found = await this.#check(parts, failure)
      // Another query may have met it first, and had it set aside or mended.
      return found || parts.length < named.length || saysCorrupt(failure)
    }
    if (performance.now() - this.#searchedAt < MINUTE_MS) return true
    this.#searchedAt = performance.now()
    for (const part of await listParts(this.db)) if (await this.#check([part])) return true
    return false
  }

  async #check(parts: readonly Part[], failure?: unknown): Promise<boolean> {
    const found = await this.#setAsideDamaged(parts, failure)
    if (found) await this.#finish()
    return found
  }

  async #setAsideDamaged(parts: readonly Part[], failure?: unknown): Promise<boolean> {
    let found = false
    for (const part of parts) {
      this.#stopping.signal.throwIfAborted()
      if ((await faultOf(this.db, part)) === undefined) continue
      found = true
      const { table, name, path } = part
      const common = { id: stableId(table, name, Date.now()), foundAt: Date.now(), source: table }
      if (this.#engine.mode === 'embedded' && (await mendFlippedBit(this.db, part, failure))) {
        this.#note({ ...common, rows: 0, range: null, state: 'repaired', setAside: null })
        continue
      }
      const setAside = join(dirname(path), 'detached', name)
      this.#note({ ...common, ...(await salvage(this.db, part)), state: 'repairing', setAside })
      // Recorded first, so that a crash leaves no gap that nobody knows of.
      await this.#save().catch(() => {})
      await this.db.command(sql`ALTER TABLE ${raw(table)} DETACH PART ${name}`)
    }
    return found
  }

  async #noteUnloaded(): Promise<void> {
    if (this.#engine.cluster !== undefined) return
    const unloaded = await readUnloaded(this.db, this.#engine.mode === 'embedded')
    if (unloaded.length === 0) return
    const known = new Set((await this.#despiteDamage(() => readDamage(this.db))).map(({ id }) => id))
    for (const damage of unloaded) if (!known.has(damage.id) && !this.#unsaved.has(damage.id)) this.#note(damage)
  }

  async #finish(): Promise<void> {
    if (!this.#isMigrated) return
    await this.#despiteDamage(async () => {
      await this.#save()
      for (const damage of (await readDamage(this.db)).filter(({ state }) => state === 'repairing')) {
        this.#note(await rebuildDerived(this.db, damage, this.#stopping.signal))
        await this.#save()
      }
    })
  }

  /** This lane's own work can meet more damage, and cannot wait in turn for its repair. */
  async #despiteDamage<Result>(work: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await work()
      } catch (error) {
        if (isPassing(error) || !(await this.#setAsideDamaged(await this.#suspects(partsNamedIn(error))))) throw error
      }
    }
  }

  #suspects(named: string[]): Promise<Part[]> {
    return listParts(this.db, named.length === 0 ? undefined : or(named.map((end) => sql`endsWith(path, ${end})`)))
  }

  #note(damage: Damage): void {
    this.#unsaved.set(damage.id, damage)
    const told = this.#untold.findIndex(({ id }) => id === damage.id)
    this.#untold.splice(told < 0 ? this.#untold.length : told, 1, damage)
  }

  async #save(): Promise<void> {
    if (!this.#isMigrated) return
    const saving = [...this.#unsaved.values()]
    await DAMAGE.save(this.db, saving)
    for (const damage of saving) if (this.#unsaved.get(damage.id) === damage) this.#unsaved.delete(damage.id)
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.#lastWork.then(work)
    this.#lastWork = done.catch(() => {})
    return done
  }

  /** False if the work fails or goes on. `finish` takes it up again, and tells of its errors. */
  #withinWait(work: Promise<unknown>): Promise<boolean> {
    const ended = work.then(
      (result) => result !== false,
      () => false,
    )
    return Promise.race([ended, sleep(MAX_WAIT_MS, false, { ref: false })])
  }
}
