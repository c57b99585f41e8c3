import { groupBy } from '../../model/lists.ts'
import type { Database } from '../../store/database.ts'
import { sql } from '../../store/sql.ts'
import { type AlertRecord, isFiring } from '../record.ts'
import { activeSilences, covers } from '../silences.ts'
import { alertView } from '../view.ts'
import { lastToldFiring } from './channels/each-alert.ts'
import { type Channel, typeOf } from './channels/index.ts'
import { inOrder, type Notification, type NotifiedAlert, notificationTable } from './notification.ts'
import { Senders, type SendersOptions } from './senders.ts'

/** A notification this new was planned with the silences that are in force. */
const JUST_PLANNED_MS = 1000

export interface OutboxOptions extends SendersOptions {
  db: Database
}

/** Notifications are stored before they are sent. */
export class Outbox {
  readonly #options: OutboxOptions
  /** In order: those that are pending, and those of incidents that are not over. */
  #known: Notification[] = []
  readonly #unsaved = new Set<Notification>()
  readonly #senders: Senders
  /** As they were last stored, by ID. */
  #alerts = new Map<string, AlertRecord>()

  constructor(options: OutboxOptions) {
    this.#options = options
    this.#senders = new Senders(options, (channel) => ({
      next: () => this.#known.find((one) => one.state === 'pending' && one.channel === channel.name),
      isStillDue: (notification) => this.#isStillDue(channel, notification),
      toldFiring: () => this.#toldFiring(channel),
      record: (notification) => {
        this.#unsaved.add(notification)
        return this.#flush()
      },
    }))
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

  /** Starts sending what is pending, going by these alerts. */
  async deliver(channels: readonly Channel[], alerts: readonly AlertRecord[]): Promise<void> {
    const live = incidentIdsOf(alerts)
    const waiting = new Set(this.#known.filter(({ state }) => state === 'pending').map(({ thread }) => thread))
    this.#known = this.#known.filter(
      (one) => waiting.has(one.thread) || this.#unsaved.has(one) || live.has(one.incidentId),
    )
    this.#alerts = new Map(alerts.map((alert) => [alert.id, { ...alert }]))
    await this.#senders.keep(channels)
    this.wake()
    await this.#flush()
  }

  /** Also while evaluation fails: what is stored still goes out, and reminders do too. */
  wake(): void {
    const { pending } = this.#options.metrics
    const waiting = this.#known.filter(({ state }) => state === 'pending')
    const byChannel = groupBy(waiting, ({ channel }) => channel)
    pending.reset()
    for (const channel of this.#senders.names) pending.set({ channel }, byChannel.get(channel)?.length ?? 0)
    this.#senders.wake()
  }

  /** Stops sending and forgets everything: another process may take over. */
  async stop(): Promise<void> {
    await this.#senders.keep([])
    await this.#flush()
    this.#known = []
    this.wake()
  }

  /** One that is withdrawn counts as never made, so it is planned afresh if its alerts outlast the silence. */
  async #isStillDue(channel: Channel, notification: Notification): Promise<boolean> {
    const { kind, thread, alertIds, createdAt } = notification
    const { pages } = typeOf(channel)
    if (kind === 'resolved') {
      const starts = this.#known.filter((one) => one.channel === channel.name && one.kind === 'firing')
      const sameIncident = starts.filter((one) => one.incidentId === notification.incidentId)
      // A message about a whole incident ends all its threads.
      const answered = alertIds.length > 1 && !pages ? sameIncident : starts.filter((one) => one.thread === thread)
      const unheard = ({ state, triedAt }: Notification): boolean => state === 'withdrawn' && !(pages && triedAt)
      return answered.length === 0 || !answered.every(unheard)
    }
    const alerts = alertIds.flatMap((id) => this.#alerts.get(id) ?? [])
    if (pages && !alerts.some(isFiring)) return false
    const now = Date.now()
    if (now - createdAt < JUST_PLANNED_MS && notification.triedAt === null) return true
    const silences = await activeSilences(this.#options.db, now).catch(() => [])
    return ![...alerts, ...notification.alerts].some((alert) => silences.some((silence) => covers(silence, alert)))
  }

  /** Each under the severity and the team with which it was sent. */
  #toldFiring(channel: Channel): NotifiedAlert[] {
    const sent = this.#known.filter((one) => one.channel === channel.name && one.state !== 'withdrawn')
    return [...lastToldFiring(sent)].flatMap(([id, { severity, alerts }]) => {
      const alert = this.#alerts.get(id)
      return alert && isFiring(alert) ? { ...alertView(alert), severity, team: alerts[0]?.team ?? null } : []
    })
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
