import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Series } from '../model/series.ts'
import { type Column, gridOf, type TimeSeries } from '../model/time-series.ts'
import type { Database } from '../store/database.ts'
import type { Store } from '../store/index.ts'
import { readTimeSeries, type Selection, type TimeSeriesQuery } from '../store/read/time-series.ts'
import { seriesCondition } from '../store/series.ts'
import { or, sql } from '../store/sql.ts'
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

/** The tracks that these rules watch: by edge, by operation, or both. */
export async function readRuleInputs(
  store: Store,
  db: Database,
  rules: readonly Rule[],
  queryOf: (rules: Rule[]) => Omit<TimeSeriesQuery, 'by' | 'where'>,
): Promise<TimeSeries[]> {
  const reads = (['edge', 'operation'] as const).map((by) => {
    const own = rules.filter((rule) => rule.perOperation === (by === 'operation'))
    if (own.length === 0) return []
    return readTimeSeries(store, db, {
      ...queryOf(own),
      by,
      where: or(own.map((rule) => seriesCondition(rule.filter))),
    })
  })
  return (await Promise.all(reads)).flat()
}

/** What the rules need in order to judge every window that ends in the range. */
export function windowsQuery(
  rules: readonly Rule[],
  from: number,
  to: number,
): Pick<TimeSeriesQuery, 'grid' | 'columns'> {
  const reachMs = Math.max(...rules.map((rule) => Math.max(rule.windowMs, rule.ignoreNoise ? STRETCH_MS : 0)))
  return {
    grid: gridOf(from - reachMs, to, BUCKET_MS),
    columns: [...new Set<Column>(['attempts', ...rules.flatMap((rule) => COLUMNS[rule.signal])])],
  }
}

/** The rollup columns whose share of the attempts each signal measures. */
const COUNTED = {
  retry_rate: sql`attempts - calls`,
  retry_rate_jump: sql`attempts - calls`,
  error_rate: sql`errors`,
  permanent_error_jump: sql`class_permanent`,
}

/** A window can only be past a threshold if one of its rows is, so most places need not be read at all. */
export function couldAlert(rules: readonly Rule[], open: readonly Series[]): Selection {
  const signs = rules.map(({ signal, threshold }) => {
    if (signal === 'quota_exhausted') return sql`stop_quota > 0`
    // Tracks round the level.
    if (signal === 'quota_low') return sql`ifNull(quota_level < ${threshold + 0.0001}, 0)`
    return sql`(${COUNTED[signal]}) / attempts > ${threshold}`
  })
  return { score: or(signs), additive: false, always: open }
}
