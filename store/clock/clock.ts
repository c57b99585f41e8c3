import { uptime } from 'node:os'
import { formatDuration } from '../../model/numbers.ts'
import type { Range } from '../../model/range.ts'
import { DAY_MS, MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { STORED_TIMES } from '../span-tables.ts'
import { sql } from '../sql.ts'
import { State } from '../state.ts'
import { advance, HOLD_MS, type Pace, paceAt, skipEmptyTime, TOLERANCE_MS } from './pace.ts'

/** No one reading of the monotonic clock is believed for more than this either. */
const LONGEST_TICK_MS = 2 * MINUTE_MS
const JUMP_MS = MINUTE_MS
/** A shorter gap is most likely a weekend. */
const TOLD_GAP_MS = 7 * DAY_MS
const REMEDY = "Check the machine's time service."

/** Something that is over, and is told for a day of running time. */
interface Notice {
  text: string
  leftMs: number
}

const saved = new State<{ pace: Pace; notice: Notice | undefined }>('clock')

/** Uptime counts a laptop's sleep, so only setting the clock moves this. */
const bootTime = (): number => Date.now() - uptime() * 1000

/** What time it is, for whatever cannot be undone: the clock, checked against the time seen to pass. */
export class Clock {
  readonly #db: Database
  #pace: Pace
  #notice: Notice | undefined
  #tickedAt = performance.now()
  #bootTime = bootTime()
  #databaseAheadMs = 0

  private constructor(db: Database, pace: Pace, notice: Notice | undefined) {
    this.#db = db
    this.#pace = pace
    this.#notice = notice
    this.tick()
  }

  /** A store that has never kept time is known to have got as far as its newest data. */
  static async open(db: Database): Promise<Clock> {
    const { pace, notice } = (await saved.read(db)) ?? {}
    return new Clock(db, pace ?? paceAt(Math.min(Date.now(), (await readStored(db))?.to ?? Date.now())), notice)
  }

  /** The earliest and the latest that it can be now. Delete or refuse for age by `from`, and for being ahead by `to`. */
  bounds(): Range {
    const readings = [Date.now(), this.#pace.time]
    return { from: Math.min(...readings), to: Math.max(...readings) }
  }

  /** The clock once it has held for a while, and the earliest time until then. */
  likely(): number {
    return this.#pace.heldMs > HOLD_MS ? this.#pace.time + this.#pace.gapMs : this.bounds().from
  }

  /** How far the clock is ahead of the time seen to pass. */
  get gapMs(): number {
    return this.#pace.gapMs
  }

  /** To be called every few seconds. */
  tick(): void {
    const elapsedMs = Math.min(performance.now() - this.#tickedAt, LONGEST_TICK_MS)
    const jumpMs = bootTime() - this.#bootTime
    this.#tickedAt = performance.now()
    this.#bootTime += jumpMs
    this.#pace = advance(this.#pace, Date.now(), elapsedMs)
    if (this.#notice) this.#notice.leftMs -= elapsedMs
    if (Math.abs(jumpMs) > JUMP_MS) {
      this.tell(`The clock jumped ${jumpMs > 0 ? 'ahead' : 'back'} by ${formatDuration(Math.abs(jumpMs))}. ${REMEDY}`)
    }
  }

  tell(text: string): void {
    this.#notice = { text, leftMs: DAY_MS }
  }

  /** To be called now and then, in every process. */
  async compare(): Promise<void> {
    const before = Date.now()
    const [{ now = before } = {}] = await this.#db.query<{ now: number }>(
      sql`SELECT toUnixTimestamp64Milli(now64()) AS now`,
    )
    this.#databaseAheadMs = now - Math.max(before, Math.min(now, Date.now()))
    const stored = this.#pace.heldMs > HOLD_MS ? await readStored(this.#db) : undefined
    if (stored) this.#pace = skipEmptyTime(this.#pace, stored)
  }

  save(): Promise<void> {
    return saved.write(this.#db, { pace: this.#pace, notice: this.#notice })
  }

  /** Sentences for the operator. */
  warnings(): string[] {
    const [gap, databaseGap] = [this.gapMs, this.#databaseAheadMs].map((ms) => formatDuration(Math.abs(ms)))
    return [
      this.gapMs > TOLD_GAP_MS &&
        `The clock is ${gap} ahead of the time that Retrylens has seen pass: either it is wrong, or Retrylens was stopped for that long. Deleting old data catches up slowly, once the clock has held for an hour.`,
      this.gapMs < -TOLERANCE_MS && `The clock is ${gap} behind a time that Retrylens has already seen. ${REMEDY}`,
      Math.abs(this.#databaseAheadMs) > JUMP_MS &&
        `ClickHouse's clock is ${databaseGap} ${this.#databaseAheadMs > 0 ? 'ahead of' : 'behind'} this machine's. Check the time service of both.`,
      this.#notice && this.#notice.leftMs > 0 && this.#notice.text,
    ].filter((warning) => typeof warning === 'string')
  }
}

/** From the oldest data to the newest. Minutes stay longest, and attempts come first. */
async function readStored(db: Database): Promise<Range | undefined> {
  const [stored] = await db.query<{ first: number | null; last: number }>(sql`
    SELECT toUInt32(min(first)) * 1000 AS first, toUInt32(max(last)) * 1000 AS last FROM (
      SELECT toUInt32(minOrNull(bucket)) AS first, toUInt32(maxOrNull(bucket)) AS last FROM rollup_1m
      UNION ALL SELECT toUInt32(first), toUInt32(last) FROM ${STORED_TIMES})`)
  return stored?.first == null ? undefined : { from: stored.first, to: stored.last }
}
