import type { Logger } from 'pino'
import type { Registry } from 'prom-client'
import type { Store } from '../store/index.ts'
import { withPriority } from '../store/priority.ts'
import { type Repeating, repeat } from '../store/repeat.ts'
import { DATABASE_AWAY, readBlindSpots } from './blind-spots.ts'
import { CatchUp } from './catch-up.ts'
import type { AlertingConfig, ConfigSource } from './config.ts'
import { type Details, storedDetails } from './details.ts'
import { type EvaluatorStatus, healthOf, STATUS_SAVE_MS, statusTable, storedStatus } from './health.ts'
import type { Replayed } from './late-outages.ts'
import { LiveEvaluation } from './live-evaluation.ts'
import { type AlertingMetrics, alertingMetrics } from './metrics.ts'
import { Outbox } from './notifications/outbox.ts'
import { type EvaluatorHealth, SEVERITIES } from './schema.ts'
import { Watchdog } from './watchdog.ts'

const DUTY = 'alerts'
const STANDBY_MS = 1000
/** Late spans and blind spots are looked for as often as the rules are evaluated, within these bounds. */
const SIDE_JOB_MS = { least: 1000, most: 5000 }

export interface AlertingOptions {
  store: Store
  config: ConfigSource<AlertingConfig>
  registry: Registry
  log: Logger
  /** Where this process listens. Links use it unless the configuration has a `publicUrl`. */
  ownUrl(): string
}

/** Evaluation and delivery. Of the processes that `start` it on one database, one does the work. */
export class Alerting {
  readonly #options: AlertingOptions
  /** For all that must not wait for a page. */
  readonly #store: Store
  readonly #metrics: AlertingMetrics
  readonly #outbox: Outbox
  readonly #evaluation: LiveEvaluation
  readonly #catchUp: CatchUp
  readonly #watchdog: Watchdog
  readonly #stopping = new AbortController()
  #status: EvaluatorStatus = { id: 'evaluator', at: Date.now(), lastSuccessAt: null, lastError: null }
  #statusSavedAt = 0
  #leading = false
  /** Whether this process was the last to lead, as far as it could learn from the database. */
  #ledLast = false
  #loops: Repeating[] = []

  constructor(options: AlertingOptions) {
    const { store, registry, log } = options
    this.#options = options
    this.#store = withPriority(store)
    this.#metrics = alertingMetrics(registry)
    const delivery = { db: this.#store.reads, log, metrics: this.#metrics, baseUrl: () => this.baseUrl() }
    this.#outbox = new Outbox(delivery)
    this.#watchdog = new Watchdog(delivery)
    this.#evaluation = new LiveEvaluation(this.#store, this.#outbox, this.#detailsFrom(this.#store), log)
    this.#catchUp = new CatchUp(store)
  }

  start(): void {
    const { config, log } = this.#options
    const sideJob = (job: () => Promise<void>, failure: string): Repeating =>
      repeat(
        async () => {
          await job().catch((err: unknown) => this.#stopping.signal.aborted || log.warn({ err }, failure))
          return Math.min(Math.max(config.current.evaluationIntervalMs, SIDE_JOB_MS.least), SIDE_JOB_MS.most)
        },
        () => {},
      )
    this.#loops = [
      repeat(
        () => this.#beat(),
        (err) => log.error({ err }, 'Alerting failed'),
      ),
      sideJob(() => this.catchUp(), 'Late spans could not be judged, and will be again'),
      sideJob(() => this.reportBlindSpots(), 'Could not check whether Retrylens can see'),
    ]
  }

  /** Whether this process evaluates, and its last evaluation has stored every alert and queued its notifications. */
  get isUpToDate(): boolean {
    return this.#leading && this.#status.lastSuccessAt !== null && this.#status.lastError === null
  }

  /** Whether no alert is open or waits for its incident to end. */
  get isIdle(): boolean {
    return this.#evaluation.idle
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    await Promise.all(this.#loops.map((loop) => loop.stop()))
    await Promise.all([this.#evaluation.release(), this.#watchdog.stop()])
  }

  /** One evaluation. A failure is kept for `health`, and changes no alert. */
  async evaluate(now = Date.now()): Promise<void> {
    const { config, log } = this.#options
    const { evaluations, evaluationSeconds, lastSuccess, firing } = this.#metrics
    const before = this.#status
    const endTimer = evaluationSeconds.startTimer()
    this.#leading = true
    this.#ledLast = true
    try {
      const evaluatedAt = before.lastSuccessAt ?? (await storedStatus(this.#store.reads))?.lastSuccessAt
      await this.#evaluation.tick(config.current, now)
      if (evaluatedAt) this.#catchUp.missed(evaluatedAt, now)
      this.#status = { ...before, at: Date.now(), lastSuccessAt: Date.now(), lastError: null }
      if (before.lastError !== null) log.info('Alerts are being evaluated again')
      lastSuccess.setToCurrentTime()
      for (const severity of SEVERITIES) {
        firing.set({ severity }, this.#evaluation.firing.filter((alert) => alert.severity === severity).length)
      }
    } catch (err) {
      this.#status = { ...before, at: Date.now(), lastError: (err as Error).message }
      if (before.lastError === null) log.error({ err }, 'Alerts could not be evaluated; they stay as they are')
      this.#outbox.wake()
    }
    endTimer()
    evaluations.inc({ result: this.#status.lastError === null ? 'ok' : 'failed' })
    if (this.#status.lastError === before.lastError && Date.now() - this.#statusSavedAt < STATUS_SAVE_MS) return
    this.#statusSavedAt = Date.now()
    // Other processes report a status that is not renewed as stalled.
    await this.#saveStatus().catch(() => {})
  }

  /** Looks once for outages whose spans came too late for an evaluation. It reads as a page does, so it delays none. */
  async catchUp(now?: number): Promise<void> {
    const { store, config } = this.#options
    if (!this.isUpToDate) return
    const adopt = async (found: Replayed): Promise<void> => {
      if (this.#leading) await this.#evaluation.adopt(found, config.current, now ?? Date.now())
    }
    const options = { now: now ?? Date.now(), signal: this.#stopping.signal }
    await this.#catchUp.turn(config.current.rules, this.#detailsFrom(store), adopt, options)
  }

  /** Checks once whether alerts could fire, and tells the channels when that changes. */
  async reportBlindSpots(now = Date.now()): Promise<void> {
    const config = this.#options.config.current
    if (config.channels.length === 0 || !(this.#ledLast || this.#watchdog.isBusy)) return this.#watchdog.stop()
    const reachable = await this.#store.ping().then(
      () => true,
      () => false,
    )
    // Without the database no process leads, so the last one that did must speak.
    if (!reachable) return this.#watchdog.report([DATABASE_AWAY], config, now)
    this.#ledLast = this.#leading
    const spots = this.#leading ? await readBlindSpots(this.#store, await this.health(), now) : []
    await this.#watchdog.report(spots, config, now)
  }

  async health(): Promise<EvaluatorHealth> {
    const { store, config } = this.#options
    const status = this.#leading ? this.#status : ((await storedStatus(store.reads)) ?? this.#status)
    return healthOf(status, config.current.evaluationIntervalMs, config.error, Date.now())
  }

  baseUrl(): string {
    return this.#options.config.current.publicUrl ?? this.#options.ownUrl()
  }

  #detailsFrom(store: Store): Details {
    const { config, log } = this.#options
    const onError = (err: unknown): void => log.warn({ err }, "Could not read an alert's details")
    return storedDetails(store, () => config.current.dependencies, onError)
  }

  /** A process that has not yet succeeded keeps the time of the last one that did, since the gap must be caught up. */
  async #saveStatus(): Promise<void> {
    const db = this.#store.reads
    const lastSuccessAt = this.#status.lastSuccessAt ?? (await storedStatus(db))?.lastSuccessAt ?? null
    await statusTable.save(db, [{ ...this.#status, lastSuccessAt }])
  }

  async #beat(): Promise<number> {
    const { store, config } = this.#options
    if (!store.leads(DUTY)) {
      if (this.#leading) await this.#evaluation.release()
      this.#leading = false
      this.#status = { ...this.#status, lastSuccessAt: null }
      this.#metrics.firing.reset()
      return STANDBY_MS
    }
    const started = performance.now()
    await this.evaluate()
    const intervalMs = config.current.evaluationIntervalMs
    return Math.max(intervalMs - (performance.now() - started), intervalMs / 5)
  }
}
