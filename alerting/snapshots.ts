import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { type Series, seriesKey } from '../model/series.ts'
import type { TimeSeries } from '../model/time-series.ts'
import type { Store } from '../store/index.ts'
import { rollupRows } from '../store/read/figures.ts'
import { EDGE_COLUMNS, SERIES_COLUMNS } from '../store/series.ts'
import { second, sql } from '../store/sql.ts'
import { LATE_MS, type Snapshot } from './evaluator.ts'
import { type Normal, normalOf, normalRange } from './normal.ts'
import { couldAlert, readRuleInputs, windowsQuery } from './rule-inputs.ts'
import type { Rule } from './rules.ts'

const NORMALS_LIFETIME_MS = 15_000
/** Between full readings, only the windows with a rebuilt bucket are read again. */
const FULL_READING_MS = 60_000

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

  async take(rules: readonly Rule[], open: readonly Series[], now: number): Promise<Snapshot> {
    const { since, reading } = await this.#changedSince(rules, now)
    const tracks = await readRuleInputs(this.#store, this.#store.alerting, rules, (own) => ({
      ...windowsQuery(own, since, now),
      only: couldAlert(own, open),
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

  async #readNormals(tracks: readonly TimeSeries[], now: number): Promise<Map<string, Normal | undefined>> {
    const normals = new Map<string, Normal | undefined>(tracks.map(({ key }) => [key, undefined]))
    for (const perOperation of new Set(tracks.map(({ series }) => series.operation !== null))) {
      const keys = perOperation ? SERIES_COLUMNS : EDGE_COLUMNS
      const rows = await this.#store.alerting.query<Series & { sums: Parameters<typeof normalOf> }>(sql`
        SELECT ${keys}, (sum(attempts), sum(attempts - calls), sum(errors), sum(class_permanent)) AS sums
        FROM (${rollupRows(normalRange(now), undefined, await this.#store.coverage(), {})}) GROUP BY ${keys}`)
      for (const row of rows) normals.set(seriesKey(row), normalOf(...row.sums))
    }
    return normals
  }
}
