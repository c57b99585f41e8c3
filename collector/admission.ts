import { FOLDED_NAME } from '@retrylens/sdk/attributes'
import type { Logger } from 'pino'
import type { OperationSeries } from '../model/series.ts'
import { DAY_MS, floorTo, HOUR_MS } from '../model/time.ts'
import type { Store } from '../store/index.ts'
import { rollupRows } from '../store/read/rollup-rows.ts'
import { sql } from '../store/sql.ts'
import { LIMITS } from './limits.ts'
import type { Window } from './mapping.ts'
import { SeriesRegistry } from './series-registry.ts'

/** What the store can take now: which times, and which series. */
export class Admission {
  registry: SeriesRegistry
  readonly #store: Store
  readonly #newRegistry: () => SeriesRegistry
  #reloadAt = 0

  constructor(store: Store, maxSeriesPerService: number, log: Logger) {
    this.#store = store
    this.#newRegistry = () =>
      new SeriesRegistry(maxSeriesPerService, (environment, service) =>
        log.warn(
          { environment, service },
          `This service has too many series, so further operations are counted as "${FOLDED_NAME}". Keep IDs out of operation names.`,
        ),
      )
    this.registry = this.#newRegistry()
  }

  window(): Window {
    const { clock, cutoff, retention } = this.#store
    const { from, to } = clock.bounds()
    return { from: Math.max(cutoff.time, from - retention.attemptsMs), to: to + LIMITS.aheadMs }
  }

  async refresh(): Promise<void> {
    await this.#store.cutoff.refresh()
    const now = Date.now()
    if (now < this.#reloadAt) return
    await this.#reloadSeries(now)
    this.#reloadAt = now + HOUR_MS
  }

  /** The last day's series keep their places, the busiest first; those that have gone quiet give theirs up. */
  async #reloadSeries(now: number): Promise<void> {
    const range = { from: floorTo(now - DAY_MS, HOUR_MS), to: floorTo(now, HOUR_MS) + 2 * HOUR_MS }
    const active = await this.#store.upkeep.query<OperationSeries>(sql`
      SELECT environment, service, dependency, operation FROM ${rollupRows(await this.#store.coverage(), { range, operations: true })}
      WHERE operation != ${FOLDED_NAME}
      GROUP BY ALL ORDER BY sum(attempts) DESC LIMIT ${LIMITS.seriesInAll}`)
    const registry = this.#newRegistry()
    for (const { environment, service, dependency, operation } of active) {
      registry.service(environment, service).series(dependency, operation)
    }
    this.registry = registry
  }
}
