import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { ceilTo, MINUTE_MS } from '../model/time.ts'
import { gridOf, type TimeSeries } from '../model/time-series.ts'
import type { Store } from '../store/index.ts'
import { LATE_MS } from './lifecycle.ts'
import { columnsOf, reachOf, readForRules } from './rule-inputs.ts'
import type { Rule } from './rules.ts'

/** A sender that is less far ahead counts as on time. */
const TOLERANCE_MS = 30_000
/** Well past the next reading. */
const HORIZON_MS = 2 * MINUTE_MS

/**
 * Spans from a clock that is ahead are judged as they arrive, but stay stored in the future. This notes them just
 * before their time comes, so that an outage that is long over is not seen again.
 */
export class EarlyFigures {
  /** By series and slot: the newest reading that held the slot. */
  readonly #readings = new Map<string, Map<number, TimeSeries>>()

  /** Call it at least once a minute. */
  async note(store: Store, rules: readonly Rule[], now: number): Promise<void> {
    const from = ceilTo(Math.max(now, Date.now()) + TOLERANCE_MS, BUCKET_MS)
    const grid = gridOf(from, from + HORIZON_MS, BUCKET_MS)
    for (const figures of await readForRules(store, rules, (own) => ({ grid, columns: columnsOf(own) }))) {
      const slots = this.#readings.get(figures.key) ?? new Map<number, TimeSeries>()
      for (let slot = grid.first; slot < grid.end; slot++) slots.set(slot, figures)
      this.#readings.set(figures.key, slots)
    }
    const oldest = Math.floor((now - LATE_MS - reachOf(rules)) / BUCKET_MS)
    for (const [key, slots] of this.#readings) {
      for (const slot of slots.keys()) if (slot < oldest) slots.delete(slot)
      if (slots.size === 0) this.#readings.delete(key)
    }
  }

  /** The figures without the attempts that were stored before their time. */
  removeFrom(figures: TimeSeries): TimeSeries {
    const slots = this.#readings.get(figures.key)
    return slots ? figures.less((slot) => slots.get(slot)) : figures
  }
}
