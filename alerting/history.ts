import { setImmediate as breathe } from 'node:timers/promises'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { InvalidInputError } from '../model/errors.ts'
import { ceilTo, DAY_MS, floorTo, HOUR_MS, MINUTE_MS, stringifyDuration } from '../model/time.ts'
import { gridOf, type TimeSeries } from '../model/time-series.ts'
import type { Store } from '../store/index.ts'
import type { Snapshot } from './evaluator.ts'
import { NORMAL_COUNTS, type Normal, normalAt, normalRange } from './normal.ts'
import { readRuleInputs, windowsQuery } from './rule-inputs.ts'
import type { Rule } from './rules.ts'

const MAX_HISTORY_MS = 31 * DAY_MS
/** Series times 10-second steps: in all, and in memory at once. */
const MAX_READINGS = 20_000_000
const READINGS_PER_CHUNK = 400_000

/** What the evaluator would have seen at the end of each 10-second bucket of the range. */
export async function* pastSnapshots(
  store: Store,
  rules: readonly Rule[],
  range: { from: number; to: number },
): AsyncGenerator<Snapshot> {
  const from = floorTo(range.from, BUCKET_MS)
  const to = ceilTo(range.to, BUCKET_MS)
  const series = await readRuleInputs(store, store.reads, rules, () => ({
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
    const end = Math.min(start + chunkMs, to)
    const normals = { grid: gridOf(normalRange(start).from, end, MINUTE_MS), columns: NORMAL_COUNTS }
    const chunk = Promise.all([
      readRuleInputs(store, store.reads, rules, (own) => windowsQuery(own, start, end)),
      readRuleInputs(store, store.reads, rules, () => normals),
    ])
    // It may fail before it is awaited.
    chunk.catch(() => {})
    return chunk
  }
  for (let start = from, next = readChunk(from); start < to; start += chunkMs) {
    const end = Math.min(start + chunkMs, to)
    const [tracks, minutes] = await next
    // The database reads ahead while this chunk is evaluated.
    if (end < to) next = readChunk(end)
    for (const snapshot of stepThrough(tracks, minutes, start, end)) {
      yield snapshot
      // Ingest and live alerts share this thread.
      if (snapshot.now % (10 * MINUTE_MS) === 0) await breathe()
    }
  }
}

/** `normalTracks` must begin an hour and a bit earlier than `tracks`, or be the same. */
export function* stepThrough(
  tracks: readonly TimeSeries[],
  normalTracks: readonly TimeSeries[],
  from: number,
  to: number,
): Generator<Snapshot> {
  const byKey = new Map(normalTracks.map((track) => [track.key, track]))
  let normals = new Map<TimeSeries, Normal | undefined>()
  for (let now = from + BUCKET_MS; now <= to; now += BUCKET_MS) {
    if (now % MINUTE_MS === 0) normals = new Map()
    const ofMinute = normals
    const normalOf = (track: TimeSeries): Normal | undefined => {
      if (!ofMinute.has(track)) ofMinute.set(track, normalAt(byKey.get(track.key) ?? track, now))
      return ofMinute.get(track)
    }
    yield { now, tracks, lateMs: 0, normalOf }
  }
}
