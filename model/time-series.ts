import type { ErrorClass, StopReason } from '@retrylens/sdk/attributes'
import { type Series, seriesKey } from './series.ts'

/**
 * `errors` leaves out permanent errors and aborts. `inferred` counts the attempts seen only as bare requests, and
 * `untimed` the retries that did not report their wait.
 */
export type Count =
  | 'attempts'
  | 'inferred'
  | 'retries'
  | 'errors'
  | 'successes'
  | 'recovered'
  | 'failed'
  | 'waitedMs'
  | 'untimed'
  | `class:${ErrorClass}`
  | `stop:${StopReason}`

/**
 * `quotaLevel` is the lowest share of the quota that was left, or -1 where no attempt told of one. `longestMs` is the
 * duration of the slowest attempt.
 */
export type Column = Count | 'quotaLevel' | 'longestMs'

/** A slot is a bucket's number: its start in epoch milliseconds over `stepMs`. `end` is not included. */
export interface Grid {
  stepMs: number
  first: number
  end: number
}

export function gridOf(from: number, to: number, stepMs: number): Grid {
  return { stepMs, first: Math.floor(from / stepMs), end: Math.ceil(to / stepMs) }
}

export type Columns = Partial<Record<Column, ArrayLike<number>>>

/** One series's figures over time. A sum over any stretch costs one subtraction. */
export class TimeSeries {
  readonly series: Series
  readonly key: string
  readonly grid: Grid
  readonly #offsets: ArrayLike<number>
  readonly #columns: Columns
  readonly #dense = new Map<Column, Float64Array>()

  /** `offsets` says which slot, counted from the grid's first, each entry of a column belongs to. */
  constructor(series: Series, grid: Grid, offsets: ArrayLike<number>, columns: Columns) {
    this.series = series
    this.key = seriesKey(series)
    this.grid = grid
    this.#offsets = offsets
    this.#columns = columns
  }

  /** Over the slots from `first` up to, but without, `end`. */
  sum(count: Count, first = this.grid.first, end = this.grid.end): number {
    const totals = this.#dense.get(count) ?? this.#runningTotals(count)
    return (totals[this.#clamp(end)] ?? 0) - (totals[this.#clamp(first)] ?? 0)
  }

  lowestQuota(first: number, end: number): number | null {
    const levels = this.#dense.get('quotaLevel') ?? this.#levels()
    let lowest = Infinity
    for (let at = this.#clamp(first), stop = this.#clamp(end); at < stop; at++) {
      lowest = Math.min(lowest, levels[at] ?? Infinity)
    }
    return lowest === Infinity ? null : lowest
  }

  longestMs(first: number, end: number): number {
    const values = this.#columns.longestMs ?? []
    let longest = 0
    for (let at = 0; at < values.length; at++) {
      const slot = this.grid.first + (this.#offsets[at] ?? 0)
      if (slot >= first && slot < end) longest = Math.max(longest, values[at] ?? 0)
    }
    return longest
  }

  /** The same figures, this many slots later. */
  shifted(slots: number): TimeSeries {
    const { stepMs, first, end } = this.grid
    return new TimeSeries(this.series, { stepMs, first: first + slots, end: end + slots }, this.#offsets, this.#columns)
  }

  /** These figures without a part of them. `partAt` gives the time series that holds a slot's part, if it has one. */
  less(partAt: (slot: number) => TimeSeries | undefined): TimeSeries {
    const remainder = (column: Column, value: number, slot: number): number => {
      const part = partAt(slot)
      if (!part || column === 'longestMs') return value
      if (column === 'quotaLevel') return value >= (part.lowestQuota(slot, slot + 1) ?? Infinity) ? -1 : value
      return Math.max(0, value - part.sum(column, slot, slot + 1))
    }
    const columns = Object.entries(this.#columns).map(([column, values]) => [
      column,
      Array.from(values, (value, at) => remainder(column as Column, value, this.grid.first + (this.#offsets[at] ?? 0))),
    ])
    return new TimeSeries(this.series, this.grid, this.#offsets, Object.fromEntries(columns))
  }

  #clamp(slot: number): number {
    return Math.min(Math.max(slot, this.grid.first), this.grid.end) - this.grid.first
  }

  #runningTotals(count: Count): Float64Array {
    const values = this.#columns[count] ?? []
    const totals = new Float64Array(this.grid.end - this.grid.first + 1)
    for (let at = 0; at < values.length; at++) totals[(this.#offsets[at] ?? 0) + 1] = values[at] ?? 0
    for (let at = 1; at < totals.length; at++) totals[at] = (totals[at] ?? 0) + (totals[at - 1] ?? 0)
    this.#dense.set(count, totals)
    return totals
  }

  #levels(): Float64Array {
    const values = this.#columns.quotaLevel ?? []
    const levels = new Float64Array(this.grid.end - this.grid.first).fill(Infinity)
    for (let at = 0; at < values.length; at++) {
      const level = values[at] ?? -1
      if (level >= 0) levels[this.#offsets[at] ?? 0] = level
    }
    this.#dense.set('quotaLevel', levels)
    return levels
  }
}
