import { randomInt } from 'node:crypto'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Lane } from '../connection/lane.ts'
import { ATTEMPT_TABLES, STORED_TIMES } from '../span-tables.ts'
import { join, raw, type Sql, sql, startsWithin } from '../sql.ts'
import type { Block } from './batch.ts'
import { type InsertAttempts, prepareInsert } from './insert.ts'
import { nativeBlock, Whole32, Whole64 } from './native.ts'

const BUCKET_SECONDS = BUCKET_MS / 1000
const REPAIRED_MS = 120_000

/** Stores attempts, then marks their buckets for the rollups. */
export class AttemptWriter {
  readonly #lane: Lane
  readonly #id = randomInt(2 ** 48 - 1)
  readonly #unmarked = new Set<number>()
  #marks = 0
  #insertMixed: InsertAttempts | undefined

  constructor(lane: Lane) {
    this.#lane = lane
  }

  /** Resolves once the attempts are on disk. Repeating it is harmless. */
  async write(blocks: readonly Block[]): Promise<void> {
    const buckets = blocks.flatMap((block) => block.buckets)
    try {
      await this.#insert(blocks)
    } finally {
      // An insert that failed may have been stored all the same, so the next mark covers its buckets too.
      for (const bucket of buckets) this.#unmarked.add(bucket)
    }
    await this.mark(buckets)
  }

  async #insert(blocks: readonly Block[]): Promise<void> {
    const rows = blocks.map((block) => block.rows)
    if (blocks.every(({ hasSummaries }) => hasSummaries === false)) return this.#lane.insertNative('attempts', rows)
    this.#insertMixed ??= await prepareInsert(this.#lane)
    await this.#insertMixed(rows)
  }

  /** Marks every bucket that has attempts in the range. */
  async markStored(from: number, to: number): Promise<void> {
    const bucketsOf = (table: string): Sql => sql`
      SELECT DISTINCT intDiv(toUInt32(start_time), ${BUCKET_SECONDS}) AS bucket FROM ${raw(table)}
      WHERE ${startsWithin({ from, to })}`
    const rows = await this.#lane.query<{ bucket: number }>(join(ATTEMPT_TABLES.map(bucketsOf), ' UNION ALL '))
    await this.mark(rows.map(({ bucket }) => bucket))
  }

  /** A crash between the two inserts leaves attempts that no mark covers, and their sender may never resend them. */
  async markUnfinished(): Promise<void> {
    const [stored] = await this.#lane.query<{ newest: number }>(
      sql`SELECT toUnixTimestamp64Milli(least(max(last), now64(6))) AS newest FROM ${STORED_TIMES} WHERE last IS NOT NULL HAVING count() > 0`,
    )
    if (stored?.newest) await this.markStored(stored.newest - REPAIRED_MS, stored.newest + REPAIRED_MS)
  }

  /** Tries a small write that changes no figure. */
  probe(): Promise<void> {
    return this.mark([Math.floor(Date.now() / BUCKET_MS)])
  }

  /** Asks for 10-second buckets, counted from the epoch, to be rebuilt in every tier. */
  async mark(own: Iterable<number>): Promise<void> {
    const buckets = [...new Set([...own, ...this.#unmarked])]
    if (buckets.length === 0) return
    this.#unmarked.clear()
    // Numbered only now: whoever reads this mark can see all that this writer stored before it.
    const mark = ++this.#marks
    const columns = {
      bucket: new Whole32("DateTime('UTC')").add(buckets, (bucket) => bucket * BUCKET_SECONDS),
      writer: new Whole64('UInt64').add(buckets, () => this.#id),
      marked: new Whole64('UInt64').add(buckets, () => mark),
    }
    try {
      await this.#lane.insertNative('dirty_buckets (bucket, writer, marked)', [nativeBlock(columns, buckets.length)])
    } catch (error) {
      for (const bucket of buckets) this.#unmarked.add(bucket)
      throw error
    }
  }
}
