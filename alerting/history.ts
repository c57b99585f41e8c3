import { setImmediate as yieldThread } from 'node:timers/promises'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { InvalidInputError } from '../model/errors.ts'
import type { Range } from '../model/range.ts'
import type { Series } from '../model/series.ts'
import { ceilTo, DAY_MS, floorTo, HOUR_MS, MINUTE_MS, stringifyDuration } from '../model/time.ts'
import { type Grid, gridOf } from '../model/time-series.ts'
import type { Store } from '../store/index.ts'
import { namedCondition } from '../store/series.ts'
import type { Snapshot } from './evaluator.ts'
import { reachOf, readNearest, readNormalMinutes, readSuspects, readWindows } from './rule-inputs.ts'
import type { Rule } from './rules.ts'
import { stepThrough } from './step-through.ts'

const MAX_HISTORY_MS = 31 * DAY_MS
/** Series times 10-second steps: in all, and in memory at once. */
const MAX_READINGS = 20_000_000
const READINGS_PER_CHUNK = 400_000
/** A short outage then costs one part, and not the whole range. */
const LONGEST_PART_MS = 3 * HOUR_MS
/** Suspects are found to within this. */
const SIGHTING_MS = 5 * MINUTE_MS

/** Stored history as the evaluator would have seen it, at the end of each 10-second bucket, for one rule. */
export class History {
  readonly #store: Store
  readonly #rule: Rule
  readonly #range: Range

  /** The range is whole buckets. */
  constructor(store: Store, rule: Rule, range: Range) {
    this.#store = store
    this.#rule = rule
    this.#range = range
  }

  /** Snapshots of every series that could raise an alert, or has one that is `open` by then. */
  async *ofSuspects(open: Iterable<Series>): AsyncGenerator<Snapshot> {
    const { from, to } = this.#range
    const reachMs = reachOf([this.#rule])
    // Each end may have been widened to a whole bucket.
    if (to - from > MAX_HISTORY_MS + 2 * BUCKET_MS) {
      throw new InvalidInputError(`The range is too long. Choose at most ${stringifyDuration(MAX_HISTORY_MS)}.`, 'from')
    }
    const suspects = await readSuspects(this.#store, this.#rule, gridOf(from - reachMs, to, SIGHTING_MS))
    const work: { part: Range; due: Series[] }[] = []
    let readings = 0
    for (const part of this.#parts(suspects.length)) {
      const { first, end } = gridOf(part.from - reachMs, part.to, SIGHTING_MS)
      const due = suspects.filter(({ slots }) => slots.some((slot) => slot >= first && slot < end))
      readings += (due.length * (part.to - part.from)) / BUCKET_MS
      if (readings > MAX_READINGS) throw tooManySuspects(suspects.length)
      work.push({ part, due: due.map(({ series }) => series) })
    }
    for (const { part, due } of work) yield* this.#snapshots(part, [...due, ...open])
  }

  /** Snapshots of these series, and of as many more that come nearest to a breach. */
  async *ofWorst(known: readonly Series[], more: number): AsyncGenerator<Snapshot> {
    const series = [...known, ...(await readNearest(this.#store, this.#rule, this.#coarseGrid(), more))]
    for (const part of this.#parts(series.length)) yield* this.#snapshots(part, series)
  }

  #coarseGrid(): Grid {
    const { from, to } = this.#range
    return gridOf(from, to, to - from > DAY_MS / 4 ? HOUR_MS : 10 * MINUTE_MS)
  }

  /** The range in parts of which this many series fit in memory. */
  *#parts(series: number): Generator<Range> {
    if (series === 0) return
    const { from, to } = this.#range
    const partMs = Math.min(ceilTo((READINGS_PER_CHUNK / series) * BUCKET_MS, MINUTE_MS), LONGEST_PART_MS)
    for (let start = from; start < to; start += partMs) yield { from: start, to: Math.min(start + partMs, to) }
  }

  async *#snapshots(part: Range, series: readonly Series[]): AsyncGenerator<Snapshot> {
    if (series.length === 0) return
    const [figures, minutes] = await Promise.all([
      readWindows(this.#store, [this.#rule], part, { where: namedCondition(series) }),
      readNormalMinutes(this.#store, [this.#rule], part, series),
    ])
    for (const snapshot of stepThrough(figures, minutes, part.from, part.to)) {
      yield snapshot
      // Ingest and live alerts share this thread.
      if (snapshot.now % (10 * MINUTE_MS) === 0) await yieldThread()
    }
  }
}

function tooManySuspects(count: number): InvalidInputError {
  const longest = stringifyDuration(floorTo((MAX_READINGS / count) * BUCKET_MS, HOUR_MS) || MINUTE_MS)
  const advice = `Choose at most ${longest}, or give the rule a filter.`
  return new InvalidInputError(
    `The range is too long for the ${count} series that pass the threshold in it. ${advice}`,
    'from',
  )
}
