import type { Range } from '../../../model/range.ts'
import type { SeriesFilter } from '../../../model/series.ts'
import type { Database } from '../../../store/database.ts'
import { startsInAny } from '../../../store/read/attempts.ts'
import { SERIES_COLUMNS, seriesCondition } from '../../../store/series.ts'
import { instant, or, sql } from '../../../store/sql.ts'

/** A finished call that stands for `weight` calls. Each attempt's start and end are in ms since the call began. */
export interface RecordedCall {
  starts: number[]
  ends: number[]
  succeeded: boolean
  weight: number
}

export interface History {
  calls: RecordedCall[]
  byAttempt: { attempt: number; attempts: number; successes: number }[]
  library: string
  sampled: boolean
}

const MAX_RETRIED_CALLS = 10_000
const MAX_LISTED_ATTEMPT = 100
/** How long after a window we look for the rest of the calls that began in it. */
const TAIL_MS = 10 * 60_000

export async function readHistory(db: Database, windows: Range[], filter: SeriesFilter): Promise<History> {
  const [retried, single, byAttempt] = await Promise.all([
    readRetried(db, windows, filter),
    readSingle(db, windows, filter),
    db.query<History['byAttempt'][number] & { library: string }>(sql`
      SELECT attempt, sum(weight) AS attempts, sumIf(weight, outcome = 'success') AS successes, anyHeavy(library) AS library
      FROM attempts FINAL
      WHERE ${startsInAny(windows)} AND ${seriesCondition(filter)} AND attempt <= ${MAX_LISTED_ATTEMPT}
      GROUP BY attempt ORDER BY attempt`),
  ])
  return {
    calls: [...retried, ...single],
    byAttempt,
    library: byAttempt.at(-1)?.library ?? '',
    sampled: retried.some((call) => call.weight > 1),
  }
}

function readRetried(db: Database, windows: Range[], filter: SeriesFilter): Promise<RecordedCall[]> {
  const tailMs = ({ from, to }: Range): number => (windows.length === 1 ? TAIL_MS : Math.min(TAIL_MS, (to - from) / 2))
  const withTails = windows.map((window) => ({ from: window.from, to: window.to + tailMs(window) }))
  const beganWithin = or(windows.map(({ from, to }) => sql`(began >= ${instant(from)} AND began < ${instant(to)})`))
  return db.query<RecordedCall>(sql`
    SELECT arrayMap(step -> (step.2 - steps[1].2) / 1000, steps) AS starts,
      arrayMap(step -> (step.3 - steps[1].2) / 1000, steps) AS ends,
      toBool(steps[-1].4 = 'success') AS succeeded,
      greatest(1, count() OVER () / ${MAX_RETRIED_CALLS}) AS weight
    FROM (
      SELECT cityHash64(sequence_id) AS call, min(start_time) AS began,
        arraySort(groupUniqArray((attempt, toUnixTimestamp64Micro(start_time),
          toUnixTimestamp64Micro(start_time) + duration_us, outcome))) AS steps
      FROM attempts
      WHERE ${startsInAny(withTails)} AND ${seriesCondition(filter)} AND folded = 0
        AND (attempt > 1 OR outcome IN ('retry', 'failure'))
      GROUP BY ${SERIES_COLUMNS}, call
      HAVING steps[-1].1 = length(steps) AND steps[-1].4 != 'retry' AND ${beganWithin}
    )
    ORDER BY call LIMIT ${MAX_RETRIED_CALLS}`)
}

/** Calls of one attempt, grouped by duration to three digits. Summaries have none, so they share that of the rest. */
async function readSingle(db: Database, windows: Range[], filter: SeriesFilter): Promise<RecordedCall[]> {
  const rows = await db.query<{ ms: number | null; succeeded: boolean; calls: number }>(sql`
    SELECT if(folded > 0, NULL, round(duration_us, 3 - length(toString(duration_us))) / 1000) AS ms,
      toBool(outcome = 'success') AS succeeded, sum(weight) AS calls
    FROM attempts FINAL
    WHERE ${startsInAny(windows)} AND ${seriesCondition(filter)} AND attempt = 1 AND outcome IN ('success', 'gave_up')
    GROUP BY ms, succeeded`)
  return [true, false].flatMap((succeeded) => {
    const alike = rows.filter((row) => row.succeeded === succeeded)
    const timed = alike.filter((row) => row.ms !== null)
    const total = (list: typeof rows): number => list.reduce((sum, row) => sum + row.calls, 0)
    const scale = timed.length > 0 ? total(alike) / total(timed) : 1
    return (timed.length > 0 ? timed : alike).map(({ ms, calls }) => ({
      starts: [0],
      ends: [ms ?? 0],
      succeeded,
      weight: calls * scale,
    }))
  })
}
