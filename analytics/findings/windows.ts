import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { sumOf } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import type { SeriesFilter } from '../../model/series.ts'
import { ceilTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { type FiguresRow, rollupRows, widen } from '../../store/read/figures.ts'
import { seriesCondition } from '../../store/series.ts'
import { sql, startsWithin } from '../../store/sql.ts'
import { SERIES_HASH } from './check.ts'

/** The stretches of time whose attempts a review reads. */
export interface Windows {
  windows: Range[]
  /** Attempts in the whole range that match the filter. */
  attempts: number
  /** The share of those that lie in the windows. */
  share: number
  /** Where the windows are only slices: the whole range's figures. */
  totals?: FiguresRow | undefined
}

/** Rows that one review may read. The table is sorted by time, so rows of every series count towards it. */
const REVIEW_ROWS = 250_000
const SLICES = 48
const MIN_WINDOWS = 16
/** Retries of one series past which more of them would tell us little. */
const ENOUGH_RETRIES = 100

interface Slice extends Range {
  rows: number
  matching: number
  /** By a hash of the series. */
  retries: Map<number, number>
}

/**
 * The whole range if it fits the budget. Otherwise slices of it, picked from the rollups so that every series that
 * retried is heard, even one that did so in a single burst.
 */
export async function chooseWindows(
  store: Store,
  asked: Range,
  filter: SeriesFilter,
  budget = REVIEW_ROWS,
): Promise<Windows> {
  // Rollups outlive attempts, and would point to slices with nothing left in them.
  const range = { from: Math.max(asked.from, (await store.coverage()).rollup_10s.from), to: asked.to }
  if (range.from >= range.to) return { windows: [], attempts: 0, share: 1 }
  if (((await store.figures(range)).rows[0]?.attempts ?? 0) <= budget) {
    // Not from the rollups, which trail by seconds: a release gate asks as soon as its run has ended.
    const [counted] = await store.reads.query<{ attempts: number }>(sql`
      SELECT sum(weight) AS attempts FROM attempts FINAL WHERE ${startsWithin(range)} AND ${seriesCondition(filter)}`)
    return { windows: [range], attempts: counted?.attempts ?? 0, share: 1 }
  }

  const [
    {
      rows: [totals],
    },
    whole,
  ] = await Promise.all([store.figures({ ...range, filter }), readSlices(store, range, filter)])
  const attempts = totals?.attempts ?? 0
  const slices = whole.map((slice) => shorten(slice, budget / MIN_WINDOWS))
  const chosen = pick(slices, budget).sort((a, b) => a.from - b.from)
  const read = sumOf(chosen, (slice) => slice.matching)
  return {
    windows: chosen.map(({ from, to }) => ({ from, to })),
    attempts,
    share: attempts > 0 ? Math.min(1, read / attempts) : 1,
    totals,
  }
}

async function readSlices(store: Store, range: Range, filter: SeriesFilter): Promise<Slice[]> {
  const wanted = (range.to - range.from) / SLICES
  const tier = [HOUR_MS, MINUTE_MS].find((length) => wanted >= length / 2) ?? BUCKET_MS
  const query = { ...range, stepMs: ceilTo(wanted, tier) }
  const coverage = await store.coverage()
  const used = widen(query, coverage)
  const stepMs = used.stepMs ?? query.stepMs
  // One row a slice: the full figures of thousands of series in each would take hundreds of megabytes.
  const [all, own] = await Promise.all([
    store.figures(query),
    store.reads.query<{ time: number; matching: number; heard: [series: number, retries: number][] }>(sql`
      SELECT time, sum(total) AS matching, groupArrayIf((series, retries), retries > 0) AS heard
      FROM (
        SELECT intDiv(toUInt32(bucket), ${stepMs / 1000}) * ${stepMs} AS time,
          ${SERIES_HASH} AS series, sum(attempts) AS total, total - sum(calls) AS retries
        FROM (${rollupRows(used, stepMs, coverage, filter)}) GROUP BY time, series
      )
      GROUP BY time`),
  ])
  const slices = new Map<number | undefined, Slice>()
  for (const { time = 0, attempts } of all.rows) {
    const edges = { from: Math.max(time, range.from), to: Math.min(time + stepMs, range.to) }
    slices.set(time, { ...edges, rows: attempts, matching: 0, retries: new Map() })
  }
  for (const { time, matching, heard } of own) {
    const slice = slices.get(time)
    if (slice) slices.set(time, { ...slice, matching, retries: new Map(heard) })
  }
  return [...slices.values()].filter((slice) => slice.matching > 0 && slice.to > slice.from)
}

function shorten(slice: Slice, maxRows: number): Slice {
  const kept = Math.min(1, maxRows / slice.rows)
  return {
    from: slice.from,
    to: slice.from + (slice.to - slice.from) * kept,
    rows: slice.rows * kept,
    matching: slice.matching * kept,
    retries: new Map([...slice.retries].map(([series, retries]) => [series, retries * kept])),
  }
}

/** Takes the slice that adds most evidence, until the budget is spent; among equals, the farthest from those taken. */
function pick(slices: Slice[], budget: number): Slice[] {
  const chosen: Slice[] = []
  const heard = new Map<number, number>()
  const gain = (slice: Slice): number => {
    let sum = 0
    for (const [series, retries] of slice.retries) {
      sum += Math.min(retries, Math.max(0, ENOUGH_RETRIES - (heard.get(series) ?? 0)))
    }
    return sum
  }
  const distance = (slice: Slice): number => Math.min(...chosen.map((other) => Math.abs(other.from - slice.from)))

  for (let left = budget; ; ) {
    const [best] = slices
      .filter((slice) => slice.rows <= left && !chosen.includes(slice))
      .map((slice) => ({ slice, gain: gain(slice), distance: distance(slice) }))
      .sort((a, b) => b.gain - a.gain || b.distance - a.distance || b.slice.from - a.slice.from)
    if (!best) return chosen
    chosen.push(best.slice)
    left -= best.slice.rows
    for (const [series, retries] of best.slice.retries) heard.set(series, (heard.get(series) ?? 0) + retries)
  }
}
