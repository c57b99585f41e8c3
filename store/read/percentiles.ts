import { QUERY_LIMITS } from '../connection/settings.ts'
import { QueryLimitError } from '../database.ts'
import { millisecondsOfBin } from '../rollup/histogram.ts'
import { raw } from '../sql.ts'

export interface Percentiles {
  p50: number
  p95: number
  p99: number
}

/** The bin of each percentile; empty without values. */
export interface Histograms {
  durations?: number[]
  backoffs?: number[]
}

export const PERCENTILE_COLUMNS = ['duration', 'backoff'].map((name) =>
  raw(`if(max(notEmpty(${name}_bins)),
    quantilesExactWeightedArray(0.5, 0.95, 0.99)(${name}_bins, ${name}_counts::Array(UInt64)), []) AS ${name}s`),
)

export function toPercentiles(bins: number[]): Percentiles | null {
  const [p50, p95, p99] = bins.map(millisecondsOfBin)
  return p50 === undefined || p95 === undefined || p99 === undefined ? null : { p50, p95, p99 }
}

/** Each thread keeps two tables of up to 16 KiB for a group, so this many groups take at most half a query's memory. */
const GROUPS_PER_QUERY = 1000
const MAX_SECONDS = 3 * QUERY_LIMITS.seconds

/** The groups whose percentiles one query may read. Each query has its own time limit, so this adds one for them all. */
export function* inBatches<Group>(groups: Group[]): Generator<Group[]> {
  const deadline = performance.now() + MAX_SECONDS * 1000
  for (let at = 0; at < groups.length; at += GROUPS_PER_QUERY) {
    if (performance.now() > deadline) {
      const advice = 'Ask for fewer rows with limit, or leave them out with percentiles=false.'
      throw new QueryLimitError(`The percentiles took more than ${MAX_SECONDS} seconds. ${advice}`)
    }
    yield groups.slice(at, at + GROUPS_PER_QUERY)
  }
}
