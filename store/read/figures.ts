import { BUCKET_MS, ERROR_CLASSES, type ErrorClass, STOP_REASONS, type StopReason } from '@retrylens/sdk/attributes'
import { distinct } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import type { AttemptFilter, GroupKey, SeriesFilter } from '../../model/series.ts'
import type { Team } from '../../model/teams.ts'
import { ceilTo, DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { teamSql } from '../patterns.ts'
import { millisecondsOfBin } from '../rollup/histogram.ts'
import { MEASURES, SCALAR_MEASURES } from '../rollup/measures.ts'
import { type Coverage, planTiers, tiersFor } from '../rollup/plan.ts'
import { attemptCondition, seriesCondition } from '../series.ts'
import { join, or, raw, type Sql, second, sql, startsWithin } from '../sql.ts'

export interface FiguresQuery {
  /** Epoch milliseconds; `to` is excluded. */
  from: number
  to: number
  stepMs?: number | undefined
  /** With a version, as with a grouping by it, the figures reach back only as far as attempts are kept. */
  filter?: AttemptFilter | undefined
  groupBy?: readonly GroupKey[] | undefined
  /** For a grouping by team. */
  teams?: readonly Team[] | undefined
  percentiles?: boolean | undefined
}

export interface Percentiles {
  p50: number
  p95: number
  p99: number
}

export interface FiguresRow extends Partial<Record<GroupKey, string>> {
  time?: number
  attempts: number
  calls: number
  retries: number
  successes: number
  recovered: number
  failed: number
  /** Failed attempts, less permanent errors and aborts. */
  errors: number
  stopReasons: Partial<Record<StopReason, number>>
  errorClasses: Partial<Record<ErrorClass, number>>
  waitedMs: number
  /** The lowest share of the quota that was left, from 0 to 1. */
  quotaLevel: number | null
  quotaAvailable: number | null
  quotaCapacity: number | null
  durationMs?: Percentiles | null
  backoffMs?: Percentiles | null
}

/** The range and step are the ones used: whole buckets. */
export interface Figures extends Range {
  stepMs: number | undefined
  rows: FiguresRow[]
}

type StoredRow = Partial<Record<`by_${GroupKey}`, string>> & {
  time?: number
  durations?: number[]
  backoffs?: number[]
} & Record<`all_${string}`, number>

/** Exact figures, a row for each group and step that had attempts. They are at most a few seconds behind ingest. */
export async function readFigures(db: Database, coverage: Coverage, query: FiguresQuery): Promise<Figures> {
  const { from, to, stepMs } = widen(query, coverage)
  const { groupBy = [], filter = {}, teams = [] } = query
  const source =
    filter.version !== undefined || groupBy.includes('version')
      ? rolledUpAttempts({ from, to }, stepMs, groupBy, filter)
      : rollupRows({ from, to }, stepMs, coverage, filter)
  const keys = [...(stepMs === undefined ? [] : ['time']), ...groupBy.map((key) => `by_${key}`)].map(raw)
  const columns = [
    ...(stepMs === undefined ? [] : [sql`intDiv(toUInt32(bucket), ${stepMs / 1000}) * ${stepMs} AS time`]),
    ...groupBy.map((key) => sql`${key === 'team' ? teamSql(teams) : columnOf(key)} AS ${raw(`by_${key}`)}`),
    ...SCALAR_MEASURES.map(({ column, combined }) => sql`${combined} AS ${raw(`all_${column}`)}`),
    ...(query.percentiles ? [percentilesOf('duration'), percentilesOf('backoff')] : []),
  ]
  const rows = await db.query<StoredRow>(sql`
    SELECT ${join(columns)}
    FROM (${source})
    ${keys.length === 0 ? sql`` : sql`GROUP BY ${join(keys)} HAVING all_attempts > 0 ORDER BY ${join(keys)}`}`)
  return { from, to, stepMs, rows: rows.map((row) => toFiguresRow(row, groupBy)) }
}

/** The range in whole buckets. Edges are as fine as the data that is left there, and coarser on long ranges. */
export function widen(query: FiguresQuery, coverage: Coverage): Omit<Figures, 'rows'> {
  const firstStep = floorTo(query.from, ceilTo(query.stepMs ?? BUCKET_MS, BUCKET_MS))
  const finest = firstStep < coverage.rollup_10s.from ? MINUTE_MS : BUCKET_MS
  const length = query.to - query.from
  const stepMs = query.stepMs === undefined ? undefined : ceilTo(query.stepMs, finest)
  const unit = stepMs ?? (length > 2 * DAY_MS ? HOUR_MS : length > 6 * HOUR_MS ? MINUTE_MS : finest)
  const from = floorTo(query.from, unit)
  return { from, to: Math.max(ceilTo(query.to, unit), from + unit), stepMs }
}

/** A subquery for the rollup rows that cover the range once. */
export function rollupRows(range: Range, stepMs: number | undefined, coverage: Coverage, filter: SeriesFilter): Sql {
  const parts = planTiers(range, tiersFor(stepMs), coverage)
  const selects = [...new Set(parts.map(({ tier }) => tier))].map((tier) => {
    const spans = parts
      .filter((part) => part.tier === tier)
      .map(({ from, to }) => sql`(bucket >= ${second(from)} AND bucket < ${second(to)})`)
    return sql`SELECT * FROM ${raw(tier.table)} FINAL WHERE ${or(spans)} AND ${seriesCondition(filter)}`
  })
  return join(selects, ' UNION ALL ')
}

/** The column that a key is read from. */
function columnOf(key: GroupKey): Sql {
  return raw(key === 'version' ? 'service_version' : key === 'team' ? 'service' : key)
}

/** Rows like a rollup's, made on the spot, since rollups have no version. */
function rolledUpAttempts(
  range: Range,
  stepMs: number | undefined,
  groupBy: readonly GroupKey[],
  filter: AttemptFilter,
): Sql {
  const keys = distinct(groupBy.map((key) => columnOf(key).text)).map(raw)
  const step = (stepMs ?? 0) / 1000
  const bucket = stepMs ? sql`intDiv(toUInt32(start_time), ${step}) * ${step}` : sql`materialize(0)`
  const made = MEASURES.map(({ column, ofAttempts }) => sql`${ofAttempts} AS ${raw(`made_${column}`)}`)
  const named = MEASURES.map(({ column }) => raw(`made_${column} AS ${column}`))
  return sql`
    SELECT ${join([sql`bucket`, ...keys, ...named])} FROM (
    SELECT ${join([sql`toDateTime(${bucket}, 'UTC') AS bucket`, ...keys, ...made])}
    FROM attempts FINAL WHERE ${startsWithin(range)} AND ${attemptCondition(filter)}
    GROUP BY ${join([sql`bucket`, ...keys])})`
}

function percentilesOf(name: string): Sql {
  return raw(`if(max(notEmpty(${name}_bins)),
    quantilesExactWeightedArray(0.5, 0.95, 0.99)(${name}_bins, ${name}_counts::Array(UInt64)), []) AS ${name}s`)
}

function toFiguresRow(stored: StoredRow, groupBy: readonly GroupKey[]): FiguresRow {
  const count = (column: string): number => stored[`all_${column}`] ?? 0
  const countsOf = (prefix: string, names: readonly string[]): Record<string, number> => {
    const counts: Record<string, number> = {}
    for (const name of names) if (count(prefix + name) > 0) counts[name] = count(prefix + name)
    return counts
  }
  const stopReasons = countsOf('stop_', STOP_REASONS)
  const row: FiguresRow = {
    attempts: count('attempts'),
    calls: count('calls'),
    retries: count('attempts') - count('calls'),
    successes: count('successes'),
    recovered: count('recovered'),
    failed: Object.values(stopReasons).reduce((sum, stopped) => sum + stopped, 0),
    errors: count('errors'),
    stopReasons,
    errorClasses: countsOf('class_', ERROR_CLASSES),
    waitedMs: count('waited_ms'),
    quotaLevel: stored.all_quota_level ?? null,
    quotaAvailable: stored.all_quota_available ?? null,
    quotaCapacity: stored.all_quota_capacity ?? null,
  }
  if (stored.time !== undefined) row.time = stored.time
  for (const key of groupBy) row[key] = stored[`by_${key}`]
  if (stored.durations) row.durationMs = toPercentiles(stored.durations)
  if (stored.backoffs) row.backoffMs = toPercentiles(stored.backoffs)
  return row
}

function toPercentiles(bins: number[]): Percentiles | null {
  const [p50, p95, p99] = bins.map(millisecondsOfBin)
  return p50 === undefined || p95 === undefined || p99 === undefined ? null : { p50, p95, p99 }
}
