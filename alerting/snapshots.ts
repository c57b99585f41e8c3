import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { trouble } from '../model/figures.ts'
import type { Range } from '../model/range.ts'
import type { Series } from '../model/series.ts'
import { MINUTE_MS } from '../model/time.ts'
import type { TimeSeries } from '../model/time-series.ts'
import type { Store } from '../store/index.ts'
import { FigureChanges } from '../store/read/changes.ts'
import type { SkewedSender } from '../store/read/senders.ts'
import { EarlyFigures } from './early-figures.ts'
import type { Snapshot } from './evaluator.ts'
import { LATE_MS } from './lifecycle.ts'
import { normalBefore } from './normal.ts'
import { readNormalMinutes, readWindows } from './rule-inputs.ts'
import type { Rule } from './rules.ts'
import { WrongClocks } from './wrong-clocks.ts'

/** Between full readings, only the windows whose figures have changed are read again. */
const FULL_READING_MS = MINUTE_MS

/** One series' figures in our time, and the wrong clock that they were corrected for. */
interface Corrected {
  figures: TimeSeries
  clock?: SkewedSender | undefined
}

/** Reads the present for the evaluator. */
export class LiveSnapshots {
  readonly #store: Store
  readonly #changes = new FigureChanges(BUCKET_MS)
  readonly #early = new EarlyFigures()
  /** The figures that normals come from, by series. They are read again at each full reading. */
  readonly #minutes = new Map<string, TimeSeries | undefined>()
  #last: { rules: readonly Rule[]; now: number; fullAt: number } | undefined

  constructor(store: Store) {
    this.#store = store
  }

  async take(rules: readonly Rule[], open: readonly Series[], now: number): Promise<Snapshot> {
    const last = this.#last
    // After a failure, the next reading is a full one.
    this.#last = undefined
    const oldest = now - LATE_MS
    const [[changed], clocks] = await Promise.all([
      this.#changes.take(this.#store.reads, { from: oldest - BUCKET_MS, to: now }),
      WrongClocks.read(this.#store, now),
    ])
    const full = last?.rules !== rules || now < last.now || now - last.fullAt >= FULL_READING_MS
    const unchangedUntil = full || clocks.offsets.length > 0 ? oldest : Math.min(last.now, changed?.start ?? now)
    const range = { from: Math.max(oldest, unchangedUntil), to: now }
    if (full) this.#minutes.clear()
    if (full || clocks.offsets.some(({ offsetMs }) => offsetMs > 0)) await this.#early.note(this.#store, rules, now)

    const bySeries = await this.#read(rules, open, range, clocks)
    this.#last = { rules, now, fullAt: full ? now : last.fullAt }
    return {
      now,
      figures: [...bySeries.values()].map(({ figures }) => figures),
      lateMs: now - range.from,
      normalOf: ({ key }, windowStart) => {
        const minutes = this.#minutes.get(key)
        return minutes && normalBefore(minutes, windowStart + (bySeries.get(key)?.clock?.offsetMs ?? 0))
      },
      wrongClockOf: ({ key }) => {
        const clock = bySeries.get(key)?.clock
        return clock && { sender: clock.sender, offsetMs: clock.offsetMs }
      },
    }
  }

  /** The next snapshot will be read in full. */
  reset(): void {
    this.#last = undefined
  }

  async #read(
    rules: readonly Rule[],
    open: readonly Series[],
    { from, to }: Range,
    clocks: WrongClocks,
  ): Promise<Map<string, Corrected>> {
    const bySeries = new Map<string, Corrected>()
    for (const { offsetMs, where } of [{ offsetMs: 0, where: undefined }, ...clocks.offsets]) {
      const stamped = { from: from + offsetMs, to: to + offsetMs }
      const read = await readWindows(this.#store, rules, stamped, { open, where, live: true })
      const own = offsetMs === 0 ? read.filter(({ series }) => !clocks.of(series)?.wholeService) : read
      await this.#readMinutes(rules, own, stamped.to)
      for (const one of own) {
        const figures = offsetMs === 0 ? this.#early.removeFrom(one) : one.shifted(-offsetMs / BUCKET_MS)
        // A service with one sender ahead and others on time is judged by whichever is worse off.
        const onTime = bySeries.get(one.key)?.figures
        if (onTime && recentTrouble(onTime) >= recentTrouble(figures)) continue
        bySeries.set(one.key, { figures, clock: offsetMs === 0 ? undefined : clocks.of(one.series) })
      }
    }
    return bySeries
  }

  async #readMinutes(rules: readonly Rule[], figures: readonly TimeSeries[], now: number): Promise<void> {
    const unknown = figures.filter(({ key }) => !this.#minutes.has(key))
    const series = unknown.map((one) => one.series)
    const windowEnds = { from: now - LATE_MS, to: now + FULL_READING_MS }
    const minutes = await readNormalMinutes(this.#store, rules, windowEnds, series)
    for (const { key } of unknown) this.#minutes.set(key, undefined)
    for (const one of minutes) this.#minutes.set(one.key, one)
  }
}

function recentTrouble(figures: TimeSeries): number {
  const first = figures.grid.end - MINUTE_MS / BUCKET_MS
  const [attempts, errors] = [figures.sum('attempts', first), figures.sum('errors', first)]
  return trouble({ attempts, errors, retries: figures.sum('retries', first) })
}
