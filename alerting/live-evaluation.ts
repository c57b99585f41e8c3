import type { Logger } from 'pino'
import { distinct, groupBy } from '../model/lists.ts'
import { HOUR_MS } from '../model/time.ts'
import type { Store } from '../store/index.ts'
import { ActiveAlerts } from './active-alerts.ts'
import type { AlertingConfig } from './config.ts'
import type { Details } from './details.ts'
import { extend, isSameOutage, type Replayed, ruleAndSeries } from './late-outages.ts'
import type { Outbox } from './notifications/outbox.ts'
import { planNotifications } from './notifications/plan.ts'
import { type AlertRecord, isFiring } from './record.ts'
import { activeSilences } from './silences.ts'
import { LiveSnapshots } from './snapshots.ts'
import { alertCondition, alertsOfIncidents, alertTable, unsettledAlerts } from './stored.ts'
import { alertSummary } from './words.ts'

/** A change of state is stored at once, and a mere change of value this often. */
const VALUE_SAVE_MS = 10_000

interface Saved {
  at: number
  state: AlertRecord['state']
  essentials: string
  values: string
}

function savedOf(alert: AlertRecord, at: number): Saved {
  const { state, severity, incidentIds, origin, startsAt, endsAt, foundAt, noData, clearSince, leadingError } = alert
  const essentials = [
    state,
    severity,
    incidentIds,
    origin,
    startsAt,
    endsAt,
    foundAt,
    noData,
    !clearSince,
    leadingError,
  ]
  return { at, state, essentials: JSON.stringify(essentials), values: `${alert.lastBreachAt} ${alert.worstValue}` }
}

/** Live evaluation: reads the figures, stores what changed, and only then queues what people must be told. */
export class LiveEvaluation {
  readonly #store: Store
  readonly #outbox: Outbox
  readonly #details: Details
  readonly #log: Logger
  readonly #snapshots: LiveSnapshots
  readonly #saved = new WeakMap<AlertRecord, Saved>()
  #active: ActiveAlerts | undefined
  #working: Promise<unknown> = Promise.resolve()

  constructor(store: Store, outbox: Outbox, details: Details, log: Logger) {
    this.#store = store
    this.#outbox = outbox
    this.#details = details
    this.#log = log
    this.#snapshots = new LiveSnapshots(store)
  }

  get firing(): AlertRecord[] {
    return this.#active?.open.filter(isFiring) ?? []
  }

  get idle(): boolean {
    return this.#active?.alerts.size === 0
  }

  tick(config: AlertingConfig, now: number): Promise<void> {
    return this.#change(config, now, async (active) => {
      await active.step(config.rules, await this.#snapshots.take(config.rules, active.open, now))
    })
  }

  /** Takes in what a replay of late spans has found. An outage that is already known gets no second alert. */
  adopt({ alerts, links }: Replayed, config: AlertingConfig, now: number): Promise<void> {
    return this.#change(config, now, async (active) => {
      const stored = await this.#storedAround(alerts, active)
      const known = groupBy([...active.alerts, ...stored], ruleAndSeries)
      const arrivals = alerts.flatMap((found) => {
        const same = known.get(ruleAndSeries(found))?.find((one) => one.state !== 'dropped' && isSameOutage(one, found))
        if (!same) return [found]
        return extend(same, found, now) ? [same] : []
      })
      if (arrivals.length === 0) return
      active.adopt(arrivals, stored, links)
      await this.#outbox.load([...active.alerts])
    })
  }

  /** Hands over: the next tick starts from the database. */
  async release(): Promise<void> {
    await this.#working
    this.#active = undefined
    await this.#outbox.stop()
  }

  /** Changes are made one at a time. */
  #change(config: AlertingConfig, now: number, change: (active: ActiveAlerts) => Promise<void>): Promise<void> {
    const work = this.#working.then(async () => {
      const active = this.#active ?? (await this.#load(config, now))
      this.#active = active
      try {
        await change(active)
        await this.#save(active, now)
        await this.#plan(active, config, now)
        await this.#outbox.deliver(config.channels, [...active.alerts])
        active.prune(now)
      } catch (error) {
        // What was not stored did not happen: the next tick starts from the database.
        this.#active = undefined
        throw error
      }
    })
    this.#working = work.catch(() => {})
    return work
  }

  async #load(config: AlertingConfig, now: number): Promise<ActiveAlerts> {
    const stored = await unsettledAlerts(this.#store.reads)
    this.#snapshots.reset()
    for (const alert of stored) {
      this.#saved.set(alert, savedOf(alert, now))
      if (alert.endsAt !== null) continue
      // While nobody was looking, neither silence nor health can be counted.
      alert.resumedAt = now
      if (isFiring(alert)) alert.clearSince = null
    }
    const active = new ActiveAlerts(this.#details, stored)
    await this.#outbox.load(stored)
    // A crash may have come between storing an alert and queueing its notifications.
    await this.#plan(active, config, now)
    return active
  }

  /** The whole incidents that are stored for about the time of these alerts, less those that are active. */
  async #storedAround(alerts: readonly AlertRecord[], active: ActiveAlerts): Promise<AlertRecord[]> {
    const from = alerts.reduce((least, { startsAt }) => Math.min(least, startsAt), Infinity) - HOUR_MS
    const to = alerts.reduce((most, { lastDataAt }) => Math.max(most, lastDataAt), 0) + HOUR_MS
    const near = await alertTable.find(this.#store.reads, alertCondition({ from, to, filter: {} }))
    const whole = await alertsOfIncidents(this.#store.reads, distinct(near.flatMap(({ incidentIds }) => incidentIds)))
    const activeIds = new Set([...active.alerts].map(({ id }) => id))
    return whole.filter(({ id }) => !activeIds.has(id))
  }

  async #save(active: ActiveAlerts, now: number): Promise<void> {
    const changed = [...active.alerts].filter((alert) => {
      const [saved, current] = [this.#saved.get(alert), savedOf(alert, now)]
      if (saved?.essentials !== current.essentials) return true
      return saved.values !== current.values && now - saved.at >= VALUE_SAVE_MS
    })
    await alertTable.save(this.#store.reads, changed)
    for (const alert of changed) {
      const { id, rule, state, incidentIds, past } = alert
      if (incidentIds.length > 0 && state !== this.#saved.get(alert)?.state) {
        const news = past ? 'found after it was over' : state
        this.#log.info({ id, rule, incident: incidentIds[0] }, `Alert ${news}: ${alertSummary(alert)}`)
      }
      this.#saved.set(alert, savedOf(alert, now))
    }
  }

  async #plan({ alerts }: ActiveAlerts, config: AlertingConfig, now: number): Promise<void> {
    if (alerts.size === 0 || config.channels.length === 0) return
    const silences = await activeSilences(this.#store.reads, Math.max(now, Date.now()))
    await this.#outbox.add(planNotifications(alerts, this.#outbox.known, silences, config, now))
  }
}
