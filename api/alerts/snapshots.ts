import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Database } from '../../store/database.ts'
import type { Store } from '../../store/index.ts'
import { SERIES_KEYS, seriesCondition } from '../../store/series.ts'
import { or, second, sql } from '../../store/sql.ts'
import { type Place, placeKey } from '../traffic/place.ts'
import { readTracks, type TracksQuery } from '../traffic/read-tracks.ts'
import { type Column, gridOf, type Track } from '../traffic/track.ts'
import { LATE_MS, type Snapshot } from './evaluator.ts'
import { type Normal, normalOf, normalRange } from './normal.ts'
import type { Rule } from './rules.ts'
import type { Signal } from './schema.ts'
import { STRETCH_MS } from './signals.ts'

const COLUMNS: Record<Signal, Column[]> = {
  retry_rate: ['retries', 'errors', 'stop:quota'],
  retry_rate_jump: ['retries', 'errors', 'stop:quota'],
  error_rate: ['errors'],
  permanent_error_jump: ['class:permanent'],
  quota_low: ['quotaLevel', 'errors'],
  quota_exhausted: ['errors', 'stop:quota'],
}

const NORMALS_LIFETIME_MS = 15_000
/** Between full readings, only the windows with a rebuilt bucket are read again. */
const FULL_READING_MS = 60_000

/** The tracks that these rules watch: by hop, by operation, or both. */
export async function readWatched(
  store: Store,
  db: Database,
  rules: readonly Rule[],
  queryOf: (rules: Rule[]) => Omit<TracksQuery, 'by' | 'where'>,
): Promise<Track[]> {
  const reads = (['hop', 'operation'] as const).map((by) => {
    const own = rules.filter((rule) => rule.perOperation === (by === 'operation'))
    if (own.length === 0) return []
    return readTracks(store, db, { ...queryOf(own), by, where: or(own.map((rule) => seriesCondition(rule.filter))) })
  })
  return (await Promise.all(reads)).flat()
}

/** What the rules need in order to judge every window that ends in the range. */
export function windowsQuery(rules: readonly Rule[], from: number, to: number): Pick<TracksQuery, 'grid' | 'columns'> {
  const reachMs = Math.max(...rules.map((rule) => Math.max(rule.windowMs, rule.ignoreNoise ? STRETCH_MS : 0)))
  return {
    grid: gridOf(from - reachMs, to, BUCKET_MS),
    columns: [...new Set<Column>(['attempts', ...rules.flatMap((rule) => COLUMNS[rule.signal])])],
  }
}

interface LastReading {
  rules: readonly Rule[]
  now: number
  fullAt: number
  versions: Map<number, number>
}

/** Reads the present for the evaluator, on the lane that no page can hold up. */
export class LiveSnapshots {
  readonly #store: Store
  #normals = new Map<string, Normal | undefined>()
  #normalsAt = 0
  #last: LastReading | undefined

  constructor(store: Store) {
    this.#store = store
  }

  async take(rules: readonly Rule[], open: readonly Place[], now: number): Promise<Snapshot> {
    const { since, reading } = await this.#changedSince(rules, now)
    const tracks = await readWatched(this.#store, this.#store.alerting, rules, (own) => ({
      ...windowsQuery(own, since, now),
      troubledOr: open,
    }))
    if (Math.abs(now - this.#normalsAt) >= NORMALS_LIFETIME_MS || tracks.some(({ key }) => !this.#normals.has(key))) {
      this.#normals = await this.#readNormals(tracks, now)
      this.#normalsAt = now
    }
    this.#last = reading
    return { now, tracks, lateMs: now - since, normalOf: (track) => this.#normals.get(track.key) }
  }

  /** The next snapshot will be read in full. */
  reset(): void {
    this.#last = undefined
  }

  /** Read before the figures, so a rebuild in between shows as a change next time. */
  async #changedSince(rules: readonly Rule[], now: number): Promise<{ since: number; reading: LastReading }> {
    const oldest = now - LATE_MS
    const rows = await this.#store.alerting.query<{ time: number; newest: number }>(sql`
      SELECT toUInt32(bucket) * 1000 AS time, max(version) AS newest FROM rollup_10s
      WHERE bucket >= ${second(oldest - BUCKET_MS)} AND bucket <= ${second(now)} GROUP BY bucket`)
    const reading = { rules, now, fullAt: now, versions: new Map(rows.map(({ time, newest }) => [time, newest])) }
    const last = this.#last
    if (last?.rules !== rules || now < last.now || now - last.fullAt >= FULL_READING_MS)
      return { since: oldest, reading }
    const changed = rows.filter(({ time, newest }) => last.versions.get(time) !== newest).map(({ time }) => time)
    return { since: Math.max(oldest, Math.min(last.now, ...changed)), reading: { ...reading, fullAt: last.fullAt } }
  }

  async #readNormals(tracks: readonly Track[], now: number): Promise<Map<string, Normal | undefined>> {
    const normals = new Map<string, Normal | undefined>(tracks.map(({ key }) => [key, undefined]))
    for (const perOperation of new Set(tracks.map(({ place }) => place.operation !== null))) {
      const groupBy = perOperation ? SERIES_KEYS : SERIES_KEYS.slice(0, 3)
      const { rows } = await this.#store.figures({ ...normalRange(now), groupBy }, this.#store.alerting)
      for (const { environment = '', service = '', dependency = '', operation = null, ...sums } of rows) {
        const normal = normalOf(sums.attempts, sums.retries, sums.errors, sums.errorClasses.permanent ?? 0)
        normals.set(placeKey({ environment, service, dependency, operation }), normal)
      }
    }
    return normals
  }
}
