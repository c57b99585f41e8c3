import type { Logger } from 'pino'
import type { Store } from '../store/index.ts'
import { ActiveAlerts } from './active-alerts.ts'
import type { AlertingConfig } from './config.ts'
import { storedDetails } from './details.ts'
import type { Outbox } from './notifications/outbox.ts'
import { planNotifications } from './notifications/plan.ts'
import { type AlertRecord, isFiring } from './record.ts'
import { activeSilences } from './silences.ts'
import { LiveSnapshots } from './snapshots.ts'
import { alertTable, unsettledAlerts } from './stored.ts'
import { alertSummary } from './words.ts'

/** A change of state is stored at once, and a mere change of value this often. */
const VALUE_SAVE_MS = 10_000

interface Saved {
  at: number
  state: AlertRecord['state']
  essentials: string
  lastBreachAt: number
}

function essentialsOf(alert: AlertRecord): string {
  return JSON.stringify([alert.state, alert.incidentIds, alert.startsAt, alert.noData, alert.clearSince === null])
}

/** Live evaluation: reads the figures, stores what changed, and only then queues what people must be told. */
export class LiveEvaluation {
  readonly #store: Store
  readonly #outbox: Outbox
  readonly #log: Logger
  readonly #snapshots: LiveSnapshots
  readonly #saved = new WeakMap<AlertRecord, Saved>()
  #dependencies: AlertingConfig['dependencies'] = []
  #activeAlerts: ActiveAlerts | undefined

  constructor(store: Store, outbox: Outbox, log: Logger) {
    this.#store = store
    this.#outbox = outbox
    this.#log = log
    this.#snapshots = new LiveSnapshots(store)
  }

  get firing(): AlertRecord[] {
    return this.#activeAlerts?.open.filter(isFiring) ?? []
  }

  get idle(): boolean {
    return this.#activeAlerts?.alerts.size === 0
  }

  async tick(config: AlertingConfig, now: number): Promise<void> {
    this.#dependencies = config.dependencies
    const activeAlerts = this.#activeAlerts ?? (await this.#load(config, now))
    this.#activeAlerts = activeAlerts
    const snapshot = await this.#snapshots.take(config.rules, activeAlerts.open, now)
    try {
      await activeAlerts.step(config.rules, snapshot)
      await this.#save(activeAlerts, now)
      await this.#notify(activeAlerts, config, now)
      activeAlerts.prune(now)
    } catch (error) {
      // What was not stored did not happen: the next tick starts from the database.
      this.#activeAlerts = undefined
      throw error
    }
  }

  /** Hands over: the next tick starts from the database. */
  async release(): Promise<void> {
    this.#activeAlerts = undefined
    await this.#outbox.stop()
  }

  async #load(config: AlertingConfig, now: number): Promise<ActiveAlerts> {
    const db = this.#store.alerting
    const stored = await unsettledAlerts(db)
    this.#snapshots.reset()
    for (const alert of stored) {
      this.#markSaved(alert, now)
      if (alert.endsAt !== null) continue
      // While nobody was watching, neither silence nor health can be counted.
      alert.watchedSince = now
      if (isFiring(alert)) alert.clearSince = null
    }
    const onError = (err: unknown): void => this.#log.warn({ err }, "Could not read an alert's details")
    const activeAlerts = new ActiveAlerts(
      storedDetails(this.#store, db, () => this.#dependencies, onError),
      stored,
    )
    await this.#outbox.load(stored)
    // A crash may have come between storing an alert and queueing its notifications.
    await this.#notify(activeAlerts, config, now)
    return activeAlerts
  }

  async #save(activeAlerts: ActiveAlerts, now: number): Promise<void> {
    const changed = [...activeAlerts.alerts].filter((alert) => {
      const saved = this.#saved.get(alert)
      if (saved?.essentials !== essentialsOf(alert)) return true
      return saved.lastBreachAt !== alert.lastBreachAt && now - saved.at >= VALUE_SAVE_MS
    })
    await alertTable.save(this.#store.alerting, changed)
    for (const alert of changed) {
      const { id, rule, state, incidentIds } = alert
      if (incidentIds.length > 0 && state !== this.#saved.get(alert)?.state) {
        this.#log.info({ id, rule, incident: incidentIds[0] }, `Alert ${state}: ${alertSummary(alert)}`)
      }
      this.#markSaved(alert, now)
    }
  }

  #markSaved(alert: AlertRecord, at: number): void {
    this.#saved.set(alert, {
      at,
      state: alert.state,
      essentials: essentialsOf(alert),
      lastBreachAt: alert.lastBreachAt,
    })
  }

  async #notify({ alerts, open }: ActiveAlerts, config: AlertingConfig, now: number): Promise<void> {
    const silences =
      open.length > 0 && config.channels.length > 0 ? await activeSilences(this.#store.alerting, now) : []
    await this.#outbox.add(planNotifications(alerts, this.#outbox.known, silences, config, now))
    await this.#outbox.deliver(config.channels, [...alerts])
  }
}
