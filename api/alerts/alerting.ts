import type { Logger } from 'pino'
import type { Registry } from 'prom-client'
import type { Store } from '../../store/index.ts'
import { type Repeating, repeat } from '../../store/repeat.ts'
import type { ConfigHolder } from '../config/holder.ts'
import { Archivist } from '../incidents/archive.ts'
import { addNote } from '../incidents/notes.ts'
import type { NewNote, Note } from '../incidents/schema.ts'
import { Outbox } from '../notifications/outbox.ts'
import type { Range } from '../params.ts'
import { type EvaluatorStatus, healthOf, STATUS_SAVE_MS, statusTable, storedStatus } from './health.ts'
import { type AlertingMetrics, alertingMetrics } from './metrics.ts'
import { replay } from './replay.ts'
import { type EvaluatorHealth, SEVERITIES } from './schema.ts'
import { Watcher } from './watcher.ts'

const DUTY = 'alerts'
const ARCHIVE_MS = 3000
const STANDBY_MS = 1000

export interface AlertingOptions {
  store: Store
  config: ConfigHolder
  registry: Registry
  log: Logger
  /** Where this process listens. Links use it unless the configuration has a `publicUrl`. */
  ownUrl(): string
}

/** Evaluation, delivery and archiving. Of the processes that `start` it on one database, one does the work. */
export class Alerting {
  readonly #options: AlertingOptions
  readonly #metrics: AlertingMetrics
  readonly #outbox: Outbox
  readonly #watcher: Watcher
  #status: EvaluatorStatus = { id: 'evaluator', at: Date.now(), lastSuccessAt: null, lastError: null }
  #statusSavedAt = 0
  #leading = false
  #loops: Repeating[] = []

  constructor(options: AlertingOptions) {
    const { store, registry, log } = options
    this.#options = options
    this.#metrics = alertingMetrics(registry)
    this.#outbox = new Outbox({ db: store.alerting, log, metrics: this.#metrics, baseUrl: () => this.baseUrl() })
    this.#watcher = new Watcher(store, this.#outbox, log)
  }

  start(): void {
    const { store, config, log } = this.#options
    const archivist = new Archivist(store)
    const warn = (err: unknown): void => log.warn({ err }, 'Could not archive an incident')
    const archive = async (): Promise<number> => {
      // Only after an evaluation is it certain that an incident's notifications have all been queued.
      const ready = this.#leading && this.#status.lastSuccessAt !== null && this.#status.lastError === null
      const idle = this.#watcher.idle && archivist.idle
      if (!ready || idle) return ARCHIVE_MS
      const restMs = await archivist.turn(config.current.findings.mute, warn, () => this.#loops.length === 0)
      return Math.max(restMs, ARCHIVE_MS)
    }
    this.#loops = [
      repeat(
        () => this.#beat(),
        (err) => log.error({ err }, 'Alerting failed'),
      ),
      repeat(archive, warn),
    ]
  }

  async stop(): Promise<void> {
    await Promise.all(this.#loops.splice(0).map((loop) => loop.stop()))
    await this.#watcher.release()
  }

  /** One evaluation. A failure is kept for `health`, and changes no alert. */
  async evaluate(now = Date.now()): Promise<void> {
    const { store, config, log } = this.#options
    const { evaluations, evaluationSeconds, lastSuccess, firing } = this.#metrics
    const before = this.#status
    const endTimer = evaluationSeconds.startTimer()
    this.#leading = true
    try {
      await this.#watcher.tick(config.current, now)
      this.#status = { ...before, at: Date.now(), lastSuccessAt: Date.now(), lastError: null }
      if (before.lastError !== null) log.info('Alerts are being evaluated again')
      lastSuccess.setToCurrentTime()
      for (const severity of SEVERITIES) {
        firing.set({ severity }, this.#watcher.firing.filter((alert) => alert.severity === severity).length)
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

  /** Reads the configuration file again. A bad one is logged, and the old one stays in force. */
  reload(): void {
    const { config, log } = this.#options
    config.reload()
    this.#metrics.configOk.set(config.error === null ? 1 : 0)
    if (config.error !== null) log.error(`The configuration was not reloaded:\n${config.error}`)
    else log.info(config.path ? `Reloaded ${config.path}` : 'There is no configuration file to reload')
  }

  baseUrl(): string {
    return this.#options.config.current.publicUrl ?? this.#options.ownUrl()
  }

  /** Stores the incidents that the rules find in a past range, and notifies nobody. */
  async replay(range: Range): Promise<{ incidentIds: string[] }> {
    const { store, config, log } = this.#options
    return {
      incidentIds: await replay(store, config.current, range, (err) => log.warn({ err }, 'A replay lacks details')),
    }
  }

  addNote(incidentId: string, note: NewNote): Promise<Note> {
    return addNote(this.#options.store.reads, [incidentId], note, Date.now())
  }

  async #beat(): Promise<number> {
    const { store, config } = this.#options
    if (!store.leads(DUTY)) {
      if (this.#leading) await this.#watcher.release()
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
