import { MINUTE_MS } from '../model/time.ts'
import type { Database } from '../store/database.ts'
import { Table } from '../store/records.ts'
import { sql } from '../store/sql.ts'
import { type BlindSpot, DATABASE_AWAY } from './blind-spots.ts'
import type { AlertingConfig } from './config.ts'
import type { Channel } from './notifications/channels/index.ts'
import type { Notification } from './notifications/notification.ts'
import { type OwnNotice, ownNotification } from './notifications/own-notices.ts'
import { Senders, type SendersOptions } from './notifications/senders.ts'
import { commonChannels } from './routing.ts'

/** A blind spot is announced once it has lasted this long, so that a hiccup wakes nobody. */
export const BLIND_FOR_MS = 30_000
/** And its end once it has been gone this long, so that one which comes and goes is one notice. */
export const CLEAR_FOR_MS = MINUTE_MS

interface Stored {
  id: 'blind-spots'
  announced: [kind: string, notice: OwnNotice][]
}

const table = new Table<Stored>('evaluator_status')

/**
 * Tells the channels when Retrylens cannot see, and when it can again. The database may be the cause, so nothing here
 * waits for it: it only remembers what was announced, for the next process to resolve.
 */
export class Watchdog {
  readonly #db: Database
  readonly #senders: Senders
  readonly #seen = new Map<string, { since: number; last: number }>()
  readonly #announced = new Map<string, OwnNotice>()
  #queue: Notification[] = []
  #loaded = false
  #unsaved = false

  constructor(options: SendersOptions & { db: Database }) {
    this.#db = options.db
    this.#senders = new Senders(options, (channel) => ({
      next: () => this.#queue.find((one) => one.state === 'pending' && one.channel === channel.name),
      isStillDue: async () => true,
      toldFiring: () =>
        [...this.#announced.values()].flatMap((notice) => ownNotification(channel, notice, Date.now()).alerts),
      record: async () => {},
    }))
  }

  /** Whether it has anything left to resolve or to deliver. */
  get isBusy(): boolean {
    return this.#announced.size > 0 || this.#queue.some(({ state }) => state === 'pending')
  }

  async report(spots: readonly BlindSpot[], config: AlertingConfig, now: number): Promise<void> {
    const reachable = !spots.includes(DATABASE_AWAY)
    if (reachable && !this.#loaded) await this.#load(now).catch(() => {})
    const notices: OwnNotice[] = []
    for (const { kind, severity, title, summary } of spots) {
      const since = this.#seen.get(kind)?.since ?? now
      this.#seen.set(kind, { since, last: now })
      if (this.#announced.has(kind) || now - since < BLIND_FOR_MS) continue
      const names = { rule: 'retrylens-cannot-see', signal: 'blind_spot', dependency: kind, severity }
      const notice = { ...names, id: `${kind}-${since}`, title, summary, startsAt: since, endsAt: null }
      this.#announced.set(kind, notice)
      notices.push(notice)
    }
    for (const [kind, { last }] of this.#seen) {
      const notice = this.#announced.get(kind)
      if (last === now || (notice && now - last < CLEAR_FOR_MS)) continue
      this.#seen.delete(kind)
      this.#announced.delete(kind)
      if (notice) notices.push({ ...notice, endsAt: now })
    }

    const channels = channelsToWarn(config)
    const made = notices.flatMap((notice) => channels.map((channel) => ownNotification(channel, notice, now)))
    this.#queue = [
      ...this.#queue.filter(({ state }) => state === 'pending'),
      ...made.map((one) => ({ ...one, page: '/status' })),
    ]
    await this.#senders.keep(channels)
    this.#senders.wake()
    this.#unsaved ||= notices.length > 0
    if (reachable && this.#unsaved) await this.#save().catch(() => {})
  }

  /** Stops sending and forgets everything: another process may take over. */
  async stop(): Promise<void> {
    await this.#senders.keep([])
    this.#seen.clear()
    this.#announced.clear()
    this.#queue = []
    this.#loaded = false
  }

  async #load(now: number): Promise<void> {
    const [stored] = await table.find(this.#db, sql`id = 'blind-spots'`)
    for (const [kind, notice] of stored?.announced ?? []) {
      if (this.#announced.has(kind)) continue
      this.#announced.set(kind, notice)
      this.#seen.set(kind, { since: notice.startsAt, last: now })
    }
    this.#loaded = true
  }

  async #save(): Promise<void> {
    await table.save(this.#db, [{ id: 'blind-spots', announced: [...this.#announced] }])
    this.#unsaved = false
  }
}

/** Whoever runs Retrylens reads the channels of no team. Without one, everybody must know that no alert will come. */
function channelsToWarn(config: AlertingConfig): readonly Channel[] {
  const common = commonChannels(config)
  return common.length > 0 ? config.channels.filter(({ name }) => common.includes(name)) : config.channels
}
