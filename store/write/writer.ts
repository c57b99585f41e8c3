import { randomInt } from 'node:crypto'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Lane } from '../connection/lane.ts'
import { sql, startsWithin } from '../sql.ts'
import type { Block } from './batch.ts'
import { nativeBlock, Whole32, Whole64 } from './native.ts'

const BUCKET_SECONDS = BUCKET_MS / 1000
const REPAIRED_MS = 120_000

/** Stores attempts, then marks their buckets for the rollups. */
export class AttemptWriter {
  readonly #lane: Lane
  readonly #id = randomInt(2 ** 48 - 1)
  readonly #unmarked = new Set<number>()
  #marks = 0

  constructor(lane: Lane) {
    this.#lane = lane
  }

  /** Resolves once the attempts are on disk. Repeating it is harmless. */
  async write(blocks: readonly Block[]): Promise<void> {
    const buckets = blocks.flatMap((block) => block.buckets)
    try {
      await this.#lane.insertNative(
        'attempts',
        blocks.map(({ rows }) => rows),
      )
    } finally {
      // An insert that failed may have been stored all the same, so the next mark covers its buckets too.
      for (const bucket of buckets) this.#unmarked.add(bucket)
    }
    await this.mark(buckets)
  }

  /** Marks every bucket that has attempts in the range. */
  async markStored(from: number, to: number): Promise<void> {
    const rows = await this.#lane.query<{ bucket: number }>(sql`
      SELECT DISTINCT intDiv(toUInt32(start_time), ${BUCKET_SECONDS}) AS bucket FROM attempts
      WHERE ${startsWithin({ from, to })}`)
    await this.mark(rows.map(({ bucket }) => bucket))
  }

  /** A crash between the two inserts leaves attempts that no mark covers, and their sender may never resend them. */
  async markUnfinished(): Promise<void> {
    const [stored] = await this.#lane.query<{ newest: number }>(
      sql`SELECT toUnixTimestamp64Milli(least(max(start_time), now64(6))) AS newest FROM attempts`,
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
