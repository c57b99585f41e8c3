import type { Logger } from 'pino'
import type { Registry } from 'prom-client'
import type { Store } from '../store/index.ts'
import { type Repeating, repeat } from '../store/repeat.ts'
import type { AlertingConfig, ConfigSource } from './config.ts'
import { type EvaluatorStatus, healthOf, STATUS_SAVE_MS, statusTable, storedStatus } from './health.ts'
import { LiveEvaluation } from './live-evaluation.ts'
import { type AlertingMetrics, alertingMetrics } from './metrics.ts'
import { Outbox } from './notifications/outbox.ts'
import { type EvaluatorHealth, SEVERITIES } from './schema.ts'

const DUTY = 'alerts'
const STANDBY_MS = 1000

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
  readonly #metrics: AlertingMetrics
  readonly #outbox: Outbox
  readonly #evaluation: LiveEvaluation
  #status: EvaluatorStatus = { id: 'evaluator', at: Date.now(), lastSuccessAt: null, lastError: null }
  #statusSavedAt = 0
  #leading = false
  #loop: Repeating | undefined

  constructor(options: AlertingOptions) {
    const { store, registry, log } = options
    this.#options = options
    this.#metrics = alertingMetrics(registry)
    this.#outbox = new Outbox({ db: store.alerting, log, metrics: this.#metrics, baseUrl: () => this.baseUrl() })
    this.#evaluation = new LiveEvaluation(store, this.#outbox, log)
  }

  start(): void {
    this.#loop = repeat(
      () => this.#beat(),
      (err) => this.#options.log.error({ err }, 'Alerting failed'),
    )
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
    await this.#loop?.stop()
    await this.#evaluation.release()
  }

  /** One evaluation. A failure is kept for `health`, and changes no alert. */
  async evaluate(now = Date.now()): Promise<void> {
    const { store, config, log } = this.#options
    const { evaluations, evaluationSeconds, lastSuccess, firing } = this.#metrics
    const before = this.#status
    const endTimer = evaluationSeconds.startTimer()
    this.#leading = true
    try {
      await this.#evaluation.tick(config.current, now)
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
    await statusTable.save(store.alerting, [this.#status]).catch(() => {})
  }

  async health(): Promise<EvaluatorHealth> {
    const { store, config } = this.#options
    const status = this.#leading ? this.#status : ((await storedStatus(store.reads)) ?? this.#status)
    return healthOf(status, config.current.evaluationIntervalMs, config.error, Date.now())
  }

  baseUrl(): string {
    return this.#options.config.current.publicUrl ?? this.#options.ownUrl()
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
