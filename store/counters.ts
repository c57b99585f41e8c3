import { BUCKET_MS, ERROR_CLASSES, STOP_REASONS } from '@retrylens/sdk/attributes'
import type { OperationSeries } from '../model/series.ts'
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../model/time.ts'
import type { Store } from './index.ts'
import { rollupRows } from './read/rollup-rows.ts'
import { SERIES_COLUMNS } from './series.ts'
import { raw, second, sql } from './sql.ts'

const STOPS = STOP_REASONS.map((reason) => `stop_${reason}`)

/** Each total, from the rollups' columns. Their order is that of the stored arrays, so add only at the end. */
const TOTALS: Record<string, string> = {
  attempts: 'attempts',
  calls: 'calls',
  retries: 'toUInt64(attempts - calls)',
  successes: 'successes',
  recovered: 'recovered',
  failed: STOPS.join(' + '),
  waited_ms: 'waited_ms',
  ...Object.fromEntries([...STOPS, ...ERROR_CLASSES.map((name) => `class_${name}`)].map((column) => [column, column])),
}
export const TOTAL_NAMES = Object.keys(TOTALS)

/** Spans later than this are a backfill, which would show as a spike at the wrong time. */
const OPEN_MS = 3 * HOUR_MS
/** A series that has been idle this long is left out, and starts from zero if it returns. */
const IDLE_MS = 30 * DAY_MS
/** Parsing one answer then holds the main thread for a few milliseconds. */
const SERIES_PER_ANSWER = 4000

export interface SeriesCounters extends OperationSeries {
  /** In the order of `TOTAL_NAMES`. */
  totals: number[]
  /** The lowest share of the quota that was left in the last minute. */
  quotaLevel: number | null
}

const isLive = ({ clock }: Store) => sql`last_active >= ${second(clock.bounds().from - IDLE_MS)}`

/**
 * Brings the stored counters up to the rollups. Prometheus takes any fall for a reset, and counts the whole value
 * again. So a total that a corrected span has lowered stands still until the rollups pass it.
 */
export async function updateCounters(store: Store): Promise<void> {
  const now = store.clock.bounds()
  const until = floorTo(now.from - OPEN_MS, HOUR_MS) / 1000
  const stored = await store.reads.query<{ hour: number }>(
    sql`SELECT DISTINCT toUInt32(settled_until) AS hour FROM counters FINAL WHERE ${isLive(store)}`,
  )
  const edges = [...new Set([until, ...stored.map(({ hour }) => hour)])].sort((a, b) => a - b)
  const range = { from: Math.min(...edges) * 1000, to: floorTo(now.to, HOUR_MS) + 2 * HOUR_MS }
  const sums = Object.values(TOTALS).map((total) => raw(`sum(${total})`))

  // One reading of the counters, so that another process may update them meanwhile.
  await store.reads.command(sql`
    INSERT INTO counters (${SERIES_COLUMNS}, settled_until, settled, shown, last_active)
    SELECT ${SERIES_COLUMNS}, greatest(max(stored_until), ${until}) AS hour,
      sumForEachIf(totals, start < ${until}),
      arrayMap((total, before) -> greatest(total, before),
        sumForEach(totals), arrayResize(max(shown_before), ${sums.length})) AS highest,
      max(active)
    FROM (
      SELECT *, max(own_until) OVER (PARTITION BY ${SERIES_COLUMNS}) AS stored_until FROM (
        SELECT ${SERIES_COLUMNS}, toUInt32(0) AS start, toUInt32(settled_until) AS own_until, settled AS totals,
          shown AS shown_before, last_active AS active
        FROM counters FINAL WHERE ${isLive(store)}
        UNION ALL
        SELECT ${SERIES_COLUMNS}, roundDown(toUInt32(bucket), ${edges}) AS start, 0, ${sums}, [], max(bucket)
        FROM ${rollupRows(await store.coverage(), { range, stepMs: HOUR_MS, operations: true })}
        GROUP BY ${SERIES_COLUMNS}, start))
    WHERE start = 0 OR start >= stored_until
    GROUP BY ${SERIES_COLUMNS}
    HAVING max(stored_until) IN ${[0, ...edges]} AND highest[1] > 0
      AND (hour > max(stored_until) OR highest != max(shown_before))
    SETTINGS max_threads = 1`)
}

/** Every live series, a few thousand at a time. */
export async function readCounters(store: Store): Promise<SeriesCounters[]> {
  const [{ count = 0 } = {}] = await store.reads.query<{ count: number }>(
    sql`SELECT count() AS count FROM counters FINAL WHERE ${isLive(store)}`,
  )
  const lastMinute = { from: floorTo(Date.now() - MINUTE_MS, BUCKET_MS), to: floorTo(Date.now() + HOUR_MS, BUCKET_MS) }
  const recent = rollupRows(await store.coverage(), { range: lastMinute, operations: true })
  const answers = Math.ceil(count / SERIES_PER_ANSWER)
  const pages: SeriesCounters[][] = []
  for (let page = 0; page < answers; page++) {
    const inPage = sql`cityHash64(${SERIES_COLUMNS}) % ${answers} = ${page}`
    pages.push(
      await store.reads.query(sql`
        SELECT ${SERIES_COLUMNS}, shown AS totals, quotaLevel
        FROM (SELECT ${SERIES_COLUMNS}, shown FROM counters FINAL WHERE ${isLive(store)} AND ${inPage}) AS live
        LEFT JOIN (
          SELECT ${SERIES_COLUMNS}, min(quota_level) AS quotaLevel FROM ${recent}
          WHERE quota_level IS NOT NULL GROUP BY ${SERIES_COLUMNS}) AS quotas USING (${SERIES_COLUMNS})`),
    )
  }
  return pages.flat()
}
