import { randomInt } from 'node:crypto'
import { groupBy, sumOf } from '../../model/lists.ts'
import { floorTo, MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { second, sql } from '../sql.ts'

/** Why spans were refused, as the end of a sentence. Senders try again only after the first two. */
export const REFUSAL_REASONS = {
  storage: 'they could not be stored',
  busy: 'more was waiting than the collector can hold',
  unauthorized: 'their token was missing or wrong',
  too_large: 'their requests were too large',
  malformed: 'their requests could not be read',
  invalid: 'they were not valid attempts',
  too_old: 'they were older than the retention period',
  ahead: "they started more than an hour ahead of the collector's clock",
} as const

export type RefusalReason = keyof typeof REFUSAL_REASONS

export interface Refused {
  reason: RefusalReason
  requests: number
  /** Only spans that were rejected one by one. A request that is refused whole is not read, so its spans are unknown. */
  spans: number
  /** The first and the last, in epoch ms. */
  since: number
  until: number
}

const RECENT_MS = 5 * MINUTE_MS

/** What the collectors have refused lately. This process's share is held in memory, since it may be unable to write. */
export class Refusals {
  readonly #collector = randomInt(2 ** 48 - 1)
  #minutes: (Refused & { minute: number })[] = []
  readonly #unsaved = new Set<Refused>()

  /** Counts one request. */
  note(reason: RefusalReason, spans = 0, now = Date.now()): void {
    const minute = floorTo(now, MINUTE_MS) / 1000
    let row = this.#minutes.find((known) => known.minute === minute && known.reason === reason)
    if (!row) {
      row = { reason, minute, requests: 0, spans: 0, since: now, until: now }
      this.#minutes = [...this.#own(now), row]
    }
    row.requests++
    row.spans += spans
    row.until = now
    this.#unsaved.add(row)
  }

  /** Tells the other processes. */
  async save(db: Database): Promise<void> {
    const rows = this.#minutes.filter((row) => this.#unsaved.has(row))
    this.#unsaved.clear()
    try {
      await db.insert(
        'refusals',
        rows.map((row) => ({ ...row, collector: this.#collector })),
      )
    } catch (error) {
      for (const row of rows) this.#unsaved.add(row)
      throw error
    }
  }

  /** The last five minutes, by reason, over all collectors. While the database is away, this process's alone. */
  async recent(db: Database, now = Date.now()): Promise<Refused[]> {
    const others = await db
      .query<Refused>(sql`
        SELECT reason, requests, spans, since, until FROM refusals FINAL
        WHERE minute >= ${second(now - RECENT_MS - MINUTE_MS)} AND minute < ${second(now + RECENT_MS)}
          AND until > ${now - RECENT_MS} AND collector != ${this.#collector}`)
      .catch(() => [])
    return [...groupBy<Refused, RefusalReason>([...others, ...this.#own(now)], ({ reason }) => reason)].map(
      ([reason, rows]) => ({
        reason,
        requests: sumOf(rows, ({ requests }) => requests),
        spans: sumOf(rows, ({ spans }) => spans),
        since: Math.min(...rows.map(({ since }) => since)),
        until: Math.max(...rows.map(({ until }) => until)),
      }),
    )
  }

  #own(now: number): (Refused & { minute: number })[] {
    return this.#minutes.filter(({ until }) => Math.abs(now - until) < RECENT_MS)
  }
}
