import type { Rates, RatesRow } from '../../../analytics/rates/schema.ts'
import type { Params } from './query-string.ts'
import { type Query, useQuery } from './use-query.ts'

/** A stepped answer with a place for every bucket. The API leaves out those without attempts. */
export interface Buckets {
  from: number
  to: number
  stepMs: number
  times: number[]
  rows: (RatesRow | undefined)[]
}

export function toBuckets(rates: Rates): Buckets {
  const [from, to] = [Date.parse(rates.from), Date.parse(rates.to)]
  const stepMs = rates.stepMs ?? to - from
  const byIndex = new Map(
    rates.rows.map((row) => [Math.floor((Date.parse(row.time ?? rates.from) - from) / stepMs), row]),
  )
  const times = Array.from({ length: Math.ceil((to - from) / stepMs) }, (_, index) => from + index * stepMs)
  return { from, to, stepMs, times, rows: times.map((_, index) => byIndex.get(index)) }
}

/** Leaves out the percentiles unless `params` asks for them, since they cost the most. Without `params` it waits. */
export function useRates(params: Params | undefined, freshForMs?: number): Query<Rates> {
  return useQuery(params && '/rates', { percentiles: 'false', ...params }, { freshForMs })
}
