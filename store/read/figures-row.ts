import { ERROR_CLASSES, type ErrorClass, STOP_REASONS, type StopReason } from '@retrylens/sdk/attributes'
import type { GroupKey } from '../../model/series.ts'
import { SCALAR_MEASURES } from '../rollup/measures.ts'
import { join, raw, sql } from '../sql.ts'
import { type Histograms, type Percentiles, toPercentiles } from './percentiles.ts'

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
  /** The sum of the waits that were reported. Null if there were retries, and none of them reported its wait. */
  waitedMs: number | null
  untimedRetries: number
  /** The lowest share of the quota that was left, from 0 to 1. */
  quotaLevel: number | null
  quotaAvailable: number | null
  quotaCapacity: number | null
  durationMs?: Percentiles | null
  backoffMs?: Percentiles | null
}

export type Group = Partial<Record<`by_${GroupKey}`, string>> & { time?: number }
export type StoredRow = Group & Histograms & { counts: number[]; quota: (number | null)[]; total?: number }

/** For a WITH clause. It names each measure's total, as `all_attempts`. */
export const TOTALS = join(SCALAR_MEASURES.map(({ column, combined }) => sql`${combined} AS ${raw(`all_${column}`)}`))

const PLAIN = ['attempts', 'calls', 'successes', 'recovered', 'errors', 'waited_ms', 'untimed']
const COUNTS = [
  ...PLAIN,
  ...STOP_REASONS.map((name) => `stop_${name}`),
  ...ERROR_CLASSES.map((name) => `class_${name}`),
]

/** As arrays, since a name for each number would be most of a long answer. */
export const COUNT_COLUMNS = [
  sql`${COUNTS.map((column) => raw(`all_${column}`))} AS counts`,
  sql`[all_quota_level, all_quota_available, all_quota_capacity] AS quota`,
]

/** The counts from `first` on that are not 0, by name. */
function named(names: readonly string[], counts: number[], first: number): Record<string, number> {
  const byName: Record<string, number> = {}
  for (const [index, name] of names.entries()) {
    const count = counts[first + index]
    if (count) byName[name] = count
  }
  return byName
}

export function toFiguresRow(stored: StoredRow, groupBy: readonly GroupKey[]): FiguresRow {
  const { counts, quota } = stored
  const [attempts = 0, calls = 0, successes = 0, recovered = 0, errors = 0, waitedMs = 0, untimedRetries = 0] = counts
  const stopReasons = named(STOP_REASONS, counts, PLAIN.length)
  const retries = attempts - calls
  const row: FiguresRow = {
    attempts,
    calls,
    retries,
    successes,
    recovered,
    failed: Object.values(stopReasons).reduce((sum, stopped) => sum + stopped, 0),
    errors,
    stopReasons,
    errorClasses: named(ERROR_CLASSES, counts, PLAIN.length + STOP_REASONS.length),
    waitedMs: retries > 0 && untimedRetries === retries ? null : waitedMs,
    untimedRetries,
    quotaLevel: quota[0] ?? null,
    quotaAvailable: quota[1] ?? null,
    quotaCapacity: quota[2] ?? null,
  }
  if (stored.time !== undefined) row.time = stored.time
  for (const key of groupBy) row[key] = stored[`by_${key}`]
  if (stored.durations) row.durationMs = toPercentiles(stored.durations)
  if (stored.backoffs) row.backoffMs = toPercentiles(stored.backoffs)
  return row
}
