import type { Database } from '../../store/database.ts'
import { type Calls, SERIES_HASH, type SeriesCounts } from '../../store/read/calls.ts'
import { sql } from '../../store/sql.ts'
import type { Check } from './check.ts'

/** In a fleet-wide storm, one query over all series would run past the store's limit on time. */
const CALLS_PER_QUERY = 400_000
/** All the measures of a series take some 20 KiB. */
const SERIES_PER_QUERY = 1500

/** As many series as one query can measure, and the checks that any of them shows the sign of. */
export interface Suspects {
  hashes: number[]
  checks: Check<never>[]
}

/** Putting attempts together into calls is the costly step, so it is left to the series that may have a finding. */
export async function readSuspects(db: Database, read: Calls, checks: readonly Check<never>[]): Promise<Suspects[]> {
  // Series with the same signs come together, so that few are measured for another's sake.
  const signed = await db.query<{ hash: number; signs: number[] }>(sql`
    WITH assumeNotNull(multiIf(planned_backoff_ms >= 0, planned_backoff_ms, backoff_ms >= 0, backoff_ms, -1)) AS chosen
    SELECT ${SERIES_HASH} AS hash, ${checks.map(({ sign }) => sign)} AS signs FROM ${read.failuresAndRetries}
    GROUP BY hash HAVING has(signs, 1) ORDER BY signs, hash`)

  const countsOf = new Map<number, SeriesCounts>(read.series.map((counts) => [counts.hash, counts]))
  const parts: (Suspects & { calls: number })[] = []
  for (const { hash, signs: shown } of signed) {
    const counts = countsOf.get(hash)
    if (!counts) continue
    const calls = counts.callsWithFailure / counts.oneIn
    let part = parts.at(-1)
    if (!part || part.hashes.length === SERIES_PER_QUERY || part.calls + calls > CALLS_PER_QUERY) {
      part = { hashes: [], checks: [], calls: 0 }
      parts.push(part)
    }
    const before = part.checks
    part.hashes.push(hash)
    part.checks = checks.filter((check, index) => shown[index] || before.includes(check))
    part.calls += calls
  }
  return parts
}
