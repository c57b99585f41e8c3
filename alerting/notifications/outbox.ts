import { isDeepStrictEqual } from 'node:util'
import type { Logger } from 'pino'
import { MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import { sql } from '../../store/sql.ts'
import type { AlertingMetrics } from '../metrics.ts'
import { type AlertRecord, isFiring } from '../record.ts'
import { alertView } from '../view.ts'
import type { Channel } from './channel-config.ts'
import { alertmanager, type Outgoing } from './formats.ts'
import { inOrder, type Notification, notificationTable } from './notification.ts'
import { Sender } from './sender.ts'

/** Alertmanager keeps alerts in memory only, and expects to hear of each again. */
const REMINDER_MS = MINUTE_MS

export interface OutboxOptions {
  db: Database
  log: Logger
  metrics: AlertingMetrics
  baseUrl(): string
}

/** Notifications are stored before they are sent. Each channel has a sender of its own, so none holds up another. */
export class Outbox {
  readonly #options: OutboxOptions
  /** In order: those that are pending, and those of incidents that are not over. */
  #known: Notification[] = []
  readonly #unsaved = new Set<Notification>()
  readonly #senders = new Map<string, Sender>()
  #firing: AlertRecord[] = []

  constructor(options: OutboxOptions) {
    this.#options = options
  }

  get known(): readonly Notification[] {
    return this.#known
  }

  /** Adds what is stored. What this process knows of a delivery is never older than that, so it stays. */
  async load(alerts: readonly AlertRecord[]): Promise<void> {
    const condition = sql`state = 'pending' OR incident_id IN ${['-', ...incidentIdsOf(alerts)]}`
    const stored = await notificationTable.find(this.#options.db, condition)
    const ids = new Set(this.#known.map(({ id }) => id))
    this.#known = [...this.#known, ...stored.filter(({ id }) => !ids.has(id))].sort(inOrder)
  }

  async add(notifications: readonly Notification[]): Promise<void> {
    await notificationTable.save(this.#options.db, notifications)
    this.#known = this.#known.concat(notifications)
  }

  /** Gives each channel a sender and wakes it. One whose settings changed starts afresh. */
  async deliver(channels: readonly Channel[], alerts: readonly AlertRecord[]): Promise<void> {
    for (const [name, sender] of this.#senders) {
      if (channels.some((channel) => isDeepStrictEqual(channel, sender.channel))) continue
      await sender.stop()
      this.#senders.delete(name)
    }
    const live = incidentIdsOf(alerts)
    this.#known = this.#known.filter(
      (one) => one.state === 'pending' || this.#unsaved.has(one) || live.has(one.incidentId),
    )
    this.#firing = alerts.filter(isFiring).map((alert) => ({ ...alert }))
    for (const channel of channels) {
      if (!this.#senders.has(channel.name)) this.#senders.set(channel.name, this.#senderFor(channel))
    }
    this.wake()
    await this.#flush()
  }

  /** Also while evaluation fails: what is stored still goes out, and Alertmanager is still reminded. */
  wake(): void {
    const { pending } = this.#options.metrics
    pending.reset()
    for (const [channel, sender] of this.#senders) {
      pending.set({ channel }, this.#known.filter((one) => one.channel === channel && one.state === 'pending').length)
      sender.wake()
    }
  }

  /** Stops sending and forgets everything: another process may take over. */
  async stop(): Promise<void> {
    await Promise.all([...this.#senders.values()].map((sender) => sender.stop()))
    await this.#flush()
    this.#senders.clear()
    this.#known = []
    this.wake()
  }

  #senderFor(channel: Channel): Sender {
    const { log, metrics, baseUrl } = this.#options
    const labels = { channel: channel.name }
    for (const result of ['delivered', 'failed']) metrics.notifications.inc({ ...labels, result }, 0)
    metrics.failedAttempts.inc(labels, 0)
    let remindedAt = 0
    return new Sender(channel, {
      baseUrl,
      next: () => this.#known.find((one) => one.state === 'pending' && one.channel === channel.name),
      reminder: () => {
        if (Date.now() - remindedAt < REMINDER_MS) return undefined
        remindedAt = Date.now()
        return this.#reminder(channel)
      },
      onFailedAttempt: () => metrics.failedAttempts.inc(labels),
      record: (notification) => {
        const { id, state, error } = notification
        if (state !== 'pending') metrics.notifications.inc({ ...labels, result: state })
        if (state === 'failed') log.error({ ...labels, id, error }, 'A notification was given up')
        else if (error) log.warn({ ...labels, id, error }, 'A notification was not delivered, and will be tried again')
        this.#unsaved.add(notification)
        return this.#flush()
      },
    })
  }

  #reminder(channel: Channel): Outgoing | undefined {
    if (channel.type !== 'alertmanager') return undefined
    const told = new Set(this.#known.filter((one) => one.channel === channel.name).map(({ thread }) => thread))
    const alerts = this.#firing.filter(({ id }) => told.has(id)).map((alert) => alertView(alert))
    return alerts.length === 0 ? undefined : alertmanager(channel, alerts, this.#options.baseUrl(), Date.now())
  }

  /** What cannot be stored now is tried again at the next flush, and is not sent again meanwhile. */
  async #flush(): Promise<void> {
    const batch = [...this.#unsaved]
    this.#unsaved.clear()
    await notificationTable.save(this.#options.db, batch).catch(() => {
      for (const notification of batch) this.#unsaved.add(notification)
    })
  }
}

function incidentIdsOf(alerts: readonly AlertRecord[]): Set<string> {
  return new Set(alerts.flatMap((alert) => alert.incidentIds))
}
