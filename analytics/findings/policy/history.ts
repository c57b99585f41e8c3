import { sumOf } from '../../../model/lists.ts'
import type { Database } from '../../../store/database.ts'
import type { Calls } from '../../../store/read/calls.ts'
import { SERIES_COLUMNS } from '../../../store/series.ts'
import { join, type Sql, sql } from '../../../store/sql.ts'
import { LIBRARIES_IN_USE, type LibraryInUse } from '../advice/advise.ts'

/** Attempts past this number are not listed, and have no typical times. */
const MAX_LISTED_ATTEMPT = 100

export interface History {
  /**
   * A relation of the finished calls that began in the range. A row stands for `weight` calls of `attempts` attempts,
   * which `succeeded` or not. `starts` and `ends` are those attempts' times, in ms since the call began.
   */
  calls: Sql
  byAttempt: { attempt: number; attempts: number; successes: number }[]
  /** Those that made the retries. */
  libraries: LibraryInUse[]
  /** Whether some retried calls arrived as summaries, and so were given typical times. */
  hasFoldedRetries: boolean
  /** False if their waits are not known even on average. */
  knowsWaits: boolean
  /** False if no attempt came with a duration. */
  knowsDurations: boolean
}

/** The attempts of one number. */
interface Numbered {
  number: number
  attempts: number
  successes: number
  /** Attempts that came with a duration, and how many of those succeeded. */
  timed: number
  timedSuccesses: number
  meanDurationMs: number | null
  meanWaitMs: number | null
  libraries: LibraryInUse[]
}

/** A row's durations, as pairs of milliseconds and count. An older summary has none. */
const DURATIONS = sql`if(folded = 0, [(duration_us / 1000, toUInt64(1))],
  arrayMap(pair -> (toFloat64OrZero(splitByChar(':', pair)[1]), toUInt64OrZero(splitByChar(':', pair)[2])),
    arrayFilter(pair -> pair != '', splitByChar(',', folded_durations_ms))))`

export async function readHistory(db: Database, read: Calls): Promise<History> {
  const numbered = await db.query<Numbered>(sql`
    SELECT attempt AS number, sum(weight) AS attempts, sumIf(weight, outcome = 'success') AS successes,
      sum(arraySum((${DURATIONS} AS durations).2) AS counted) AS timed, sumIf(counted, outcome = 'success') AS timedSuccesses,
      sum(arraySum(pair -> pair.1 * pair.2, durations)) / timed AS meanDurationMs,
      sum(coalesce(folded_wait_ms, backoff_ms * weight) AS waited) / sumIf(weight, waited IS NOT NULL) AS meanWaitMs,
      ${LIBRARIES_IN_USE} AS libraries
    FROM ${read.attempts} WHERE attempt <= ${MAX_LISTED_ATTEMPT}
    GROUP BY number ORDER BY number`)
  const retries = numbered.filter(({ number }) => number > 1)
  const hasFoldedRetries = read.series.some(({ foldedRetries }) => foldedRetries > 0)
  const first = numbered.find(({ number }) => number === 1)
  const typical = typicalTimes(numbered)
  const parts = [
    recordedCalls(read, typical),
    foldedCalls(read.attempts, typical, (first?.timedSuccesses ?? 0) > 0),
    ...(first?.timedSuccesses ? [firstTrySuccesses(read.attempts, first.successes / first.timedSuccesses)] : []),
  ]
  return {
    calls: sql`(${join(parts, ' UNION ALL ')})`,
    byAttempt: numbered.map(({ number, attempts, successes }) => ({ attempt: number, attempts, successes })),
    libraries: retries.flatMap(({ libraries }) => libraries),
    hasFoldedRetries,
    knowsWaits: !hasFoldedRetries || retries.every(({ meanWaitMs }) => meanWaitMs !== null),
    knowsDurations: sumOf(numbered, ({ timed }) => timed) > 0,
  }
}

interface Times {
  starts: Sql
  ends: Sql
}

/** The times of a call of `attempts` attempts, each of which waited and ran as long as the average of its number. */
function typicalTimes(numbered: readonly Numbered[]): Times {
  const [starts, ends]: [number[], number[]] = [[], []]
  for (let number = 1, time = 0; number <= Math.max(1, numbered.at(-1)?.number ?? 0); number++) {
    const known = numbered.find((row) => row.number === number)
    if (number > 1) time += known?.meanWaitMs ?? 0
    starts.push(time)
    time += known?.meanDurationMs ?? 0
    ends.push(time)
  }
  const cut = (times: number[]): Sql => sql`arraySlice(CAST(${times}, 'Array(Float64)'), 1, attempts)`
  return { starts: cut(starts), ends: cut(ends) }
}

/** A call that lacks its first attempts began before the range, unless its series has had attempts folded. */
function recordedCalls({ calls, series }: Calls, typical: Times): Sql {
  const folding = series
    .filter(({ foldedRetries }) => foldedRetries > 0)
    .map(
      ({ environment, service, dependency, operation }) =>
        sql`(${join([environment, service, dependency, operation].map((name) => sql`${name}`))})`,
    )
  const since = (times: Sql): Sql =>
    sql`arrayMap((time, began) -> (time - began) / 1000, ${times}, arrayWithConstant(length(steps), steps[1].start_us))`
  return sql`
    SELECT toUInt32(steps[-1].attempt) AS attempts, ending = 'success' AS succeeded, toFloat64(weight) AS weight,
      if(is_whole, ${since(sql`steps.start_us`)}, ${typical.starts}) AS starts,
      if(is_whole, ${since(sql`steps.end_us`)}, ${typical.ends}) AS ends
    FROM ${calls}
    WHERE ending != 'retry' AND NOT (inferred AND ending = 'failure')
      AND (is_whole OR ${folding.length === 0 ? sql`0` : sql`(${SERIES_COLUMNS}) IN (${join(folding)})`})`
}

/** A summary of last attempts says how many calls ended at that number, which is all that a lower limit needs. */
function foldedCalls(attempts: Sql, typical: Times, withoutFirstTries: boolean): Sql {
  return sql`
    SELECT attempt AS attempts, outcome = 'success' AS succeeded, toFloat64(sum(folded)), ${typical.starts}, ${typical.ends}
    FROM ${attempts}
    WHERE folded > 0 AND outcome IN ('success', 'gave_up') AND NOT (${withoutFirstTries} AND attempt = 1 AND succeeded)
    GROUP BY attempts, succeeded`
}

/** Grouped by duration to three digits. Those without a duration share that of the rest. */
function firstTrySuccesses(attempts: Sql, scale: number): Sql {
  return sql`
    SELECT toUInt32(1), toUInt8(1), toFloat64(sum(duration.2)) * ${scale}, [0.], [ms]
    FROM ${attempts} ARRAY JOIN ${DURATIONS} AS duration
    WHERE attempt = 1 AND outcome = 'success'
    GROUP BY round(duration.1, 2 - toInt8(floor(log10(greatest(duration.1, 0.001))))) AS ms`
}
