import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import type { Series, SeriesFilter } from '../../model/series.ts'
import { ceilTo, DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { type Column, gridOf, TimeSeries } from '../../model/time-series.ts'
import type { Store } from '../../store/index.ts'
import { readTimeSeries } from '../../store/read/time-series.ts'
import { edgeCondition, seriesCondition } from '../../store/series.ts'
import { and, type Sql } from '../../store/sql.ts'

const STEPS = [BUCKET_MS, MINUTE_MS, 5 * MINUTE_MS, HOUR_MS, 6 * HOUR_MS, DAY_MS]

/** The shortest step, from `finestMs` up, of which the range has no more than `most`. */
export function stepFor({ from, to }: Range, finestMs: number, most: number): number {
  return STEPS.find((step) => step >= finestMs && (to - from) / step <= most) ?? ceilTo((to - from) / most, DAY_MS)
}

/** The attempts that pass the filter and, if edges are given, belong to one of them. */
export interface Scope {
  filter: SeriesFilter
  edges?: readonly Series[]
}

export function scopeCondition({ filter, edges }: Scope): Sql {
  return and([seriesCondition(filter), ...(edges ? [edgeCondition(edges)] : [])])
}

export interface CountsQuery extends Scope {
  range: Range
  stepMs: number
  columns: readonly Column[]
}

function read(store: Store, query: CountsQuery, by: 'edge' | 'all'): Promise<TimeSeries[]> {
  const grid = gridOf(Math.max(0, query.range.from), query.range.to, query.stepMs)
  if (query.edges?.length === 0 || grid.end <= grid.first) return Promise.resolve([])
  return readTimeSeries(store, store.reads, { grid, columns: query.columns, by, where: scopeCondition(query) })
}

/** A time series for each edge, in an order that does not depend on the engine. */
export async function readEdgeCounts(store: Store, query: CountsQuery): Promise<TimeSeries[]> {
  return (await read(store, query, 'edge')).sort((a, b) => (a.key < b.key ? -1 : 1))
}

/** One time series for all that is in scope. */
export async function readTotalCounts(store: Store, query: CountsQuery): Promise<TimeSeries> {
  const [total] = await read(store, query, 'all')
  const none = { environment: '', service: '', dependency: '', operation: null }
  return total ?? new TimeSeries(none, gridOf(Math.max(0, query.range.from), query.range.to, query.stepMs), [], {})
}
