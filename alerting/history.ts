import { setImmediate as yieldThread } from 'node:timers/promises'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { InvalidInputError } from '../model/errors.ts'
import type { Range } from '../model/range.ts'
import { ceilTo, DAY_MS, floorTo, HOUR_MS, MINUTE_MS, stringifyDuration } from '../model/time.ts'
import { gridOf, type TimeSeries } from '../model/time-series.ts'
import type { Store } from '../store/index.ts'
import type { Snapshot } from './evaluator.ts'
import { normalBefore } from './normal.ts'
import { readForRules, readNormalMinutes, readWindows } from './rule-inputs.ts'
import type { Rule } from './rules.ts'

const MAX_HISTORY_MS = 31 * DAY_MS
/** Series times 10-second steps: in all, and in memory at once. */
const MAX_READINGS = 20_000_000
const READINGS_PER_CHUNK = 400_000

/** What the evaluator would have seen at the end of each 10-second bucket of the range, with every series in it. */
export async function* pastSnapshots(store: Store, rules: readonly Rule[], range: Range): AsyncGenerator<Snapshot> {
  const from = floorTo(range.from, BUCKET_MS)
  const to = ceilTo(range.to, BUCKET_MS)
  const series = await readForRules(store, rules, () => ({
    grid: gridOf(from, to, to - from > DAY_MS / 4 ? HOUR_MS : 10 * MINUTE_MS),
    columns: ['attempts'],
  }))
  if (series.length === 0) return
  const longestMs = Math.min(MAX_HISTORY_MS, floorTo((MAX_READINGS / series.length) * BUCKET_MS, HOUR_MS))
  // Each end may have been widened to a whole bucket.
  if (range.to - range.from > longestMs + 2 * BUCKET_MS) {
    const advice = `Choose at most ${stringifyDuration(longestMs)}, or give the rule a filter.`
    throw new InvalidInputError(`The range is too long for ${series.length} series. ${advice}`, 'from')
  }

  const chunkMs = ceilTo((READINGS_PER_CHUNK / series.length) * BUCKET_MS, MINUTE_MS)
  const readChunk = (start: number): Promise<[TimeSeries[], TimeSeries[]]> => {
    const part = { from: start, to: Math.min(start + chunkMs, to) }
    const chunk = Promise.all([readWindows(store, rules, part), readNormalMinutes(store, rules, part)])
    // It may fail before it is awaited.
    chunk.catch(() => {})
    return chunk
  }
  for (let start = from, next = readChunk(from); start < to; start += chunkMs) {
    const end = Math.min(start + chunkMs, to)
    const [figures, minutes] = await next
    // The database reads ahead while this chunk is evaluated.
    if (end < to) next = readChunk(end)
    for (const snapshot of stepThrough(figures, minutes, start, end)) {
      yield snapshot
      // Ingest and live alerts share this thread.
      if (snapshot.now % (10 * MINUTE_MS) === 0) await yieldThread()
    }
  }
}

/** Looks up a series' normal in its figures by minute. */
export function normalsFrom(minutes: readonly TimeSeries[]): Snapshot['normalOf'] {
  const byKey = new Map(minutes.map((figures) => [figures.key, figures]))
  return ({ key }, windowStart) => {
    const own = byKey.get(key)
    return own && normalBefore(own, windowStart)
  }
}

/** `minutes` must reach back as far as the normals do. They may be the same as `figures`. */
export function* stepThrough(
  figures: readonly TimeSeries[],
  minutes: readonly TimeSeries[],
  from: number,
  to: number,
): Generator<Snapshot> {
  const normalOf = normalsFrom(minutes)
  for (let now = from + BUCKET_MS; now <= to; now += BUCKET_MS) yield { now, figures, lateMs: 0, normalOf }
}
