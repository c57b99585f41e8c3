import type { OperationSeries } from '../../model/series.ts'
import type { Database } from '../../store/database.ts'
import { type Calls, FAILED_OR_RETRY, SERIES_HASH } from '../../store/read/calls.ts'
import { SERIES_COLUMNS } from '../../store/series.ts'
import { join, raw, type Sql, sql } from '../../store/sql.ts'
import { LIBRARIES_IN_USE, type LibraryInUse } from './advice/advise.ts'
import { type Check, cameEarly, type Draft, seriesOf } from './check.ts'
import { readSuspects, type Suspects } from './suspects.ts'

type Row = OperationSeries & { library: string; anyInferred: number; libraries: LibraryInUse[] } & Record<
    string,
    unknown
  >

/** Past this many attempts at one steady pace, an inferred call that has not succeeded is more likely a poll. */
const POLL_FROM = 8

/**
 * Runs the checks together over the resends of each series and library. A resend is an attempt together with
 * the one before it. Its columns:
 *
 * - `amount`: 1, or the count of a summary of retried attempts. A summary has `call` 0, and no waits
 * - `call`, `correlation_id`, `inferred`, `ending`: of its call; `number`: the attempt's number, from 2
 * - `may_be_poll`: the call is inferred, keeps one pace, and is long or still going on without a success
 * - `waited`: the measured wait before it; `chosen`: the planned wait where known (`is_planned`), else the measured one
 * - `hint`: what the server had asked for, or 0; `is_own`: the wait is known, and is the client's choice of backoff
 * - `after_class`, `after_type`, `after_status`, `after_idempotent`: the failure before it
 * - `chosen_before`: the call's previous wait, where that was the client's own and followed the same class of error
 * - `folded_recoveries`: on a summary, the series' successful retries that also arrived as summaries
 */
export async function checkResends(db: Database, read: Calls, checks: readonly Check<never>[]): Promise<Draft[]> {
  const drafts: Draft[][] = []
  for (const suspects of await readSuspects(db, read, checks)) drafts.push(await checkSuspects(db, read, suspects))
  return drafts.flat()
}

async function checkSuspects(db: Database, read: Calls, { hashes, checks }: Suspects): Promise<Draft[]> {
  const columns = checks.flatMap((check, index) =>
    Object.entries<Sql>(check.measures).map(([name, measure]) => sql`${measure} AS ${raw(`m${index}_${name}`)}`),
  )
  const theirs = (relation: Sql): Sql =>
    hashes.length === read.series.length
      ? relation
      : sql`(SELECT * FROM ${relation} WHERE ${SERIES_HASH} IN (SELECT arrayJoin(${hashes})))`
  const hasFolded = read.series.some(({ foldedRetries }) => foldedRetries > 0)
  const resends = [
    recordedResends(theirs(read.calls)),
    ...(hasFolded ? [foldedResends(theirs(read.callAttempts))] : []),
  ]
  // As a view, the relation is not analysed anew for each mention of a column, which would take most of a second.
  const rows = await db.query<Row>(sql`
    SELECT ${SERIES_COLUMNS}, library, max(inferred) AS anyInferred, ${LIBRARIES_IN_USE} AS libraries, ${join(columns)}
    FROM view(${join(resends, ' UNION ALL ')}) GROUP BY ${SERIES_COLUMNS}, library`)

  return rows.flatMap((row) =>
    checks.flatMap((check, index) => {
      const measured = Object.fromEntries(Object.keys(check.measures).map((name) => [name, row[`m${index}_${name}`]]))
      const verdict = check.judge(measured as never, row.libraries)
      return verdict ? [{ ...seriesOf(row), library: row.library, inferred: row.anyInferred > 0, ...verdict }] : []
    }),
  )
}

function recordedResends(calls: Sql): Sql {
  const earlier = (column: string, by: number): Sql => raw(`arrayShiftRight(${column}, ${by})`)
  return sql`
    SELECT ${SERIES_COLUMNS}, library, library_version, inferred, toUInt32(1) AS amount, call, correlation_id, ending,
      may_be_poll, number, waited, planned >= 0 AS is_planned, if(is_planned, planned, waited) AS chosen,
      greatest(toFloat64(asked), 0) AS hint,
      chosen >= 0 AND NOT may_be_poll AND (hint = 0 OR ${cameEarly(sql`waited`, sql`hint`)}) AS is_own,
      after_class, after_type, after_status, after_idempotent,
      if(earlier_number = number - 2 AND earlier_asked <= 0 AND earlier_class = after_class AND earlier_number > 0,
        if(planned_before >= 0, planned_before, waited_before), -1) AS chosen_before,
      toUInt64(0) AS folded_recoveries
    FROM (
      SELECT ${SERIES_COLUMNS}, library, library_version, inferred, correlation_id, ending, steps,
        bitOr(cityHash64(sequence_id, steps[1].start_us), 1) AS call,
        arrayMap((stated, start, end) -> if(stated >= 0, toFloat64(stated), (start - end) / 1000),
          steps.backoff_ms, steps.start_us, ${earlier('steps.end_us', 1)}) AS waits,
        CAST(steps.planned_backoff_ms, 'Array(Float64)') AS plans,
        inferred AND ending != 'success' AND (ending != 'gave_up' OR steps[-1].attempt >= ${POLL_FROM})
          AND arrayAvg(arrayPopFront(waits)) > 50
          AND arrayReduce('stddevPop', arrayPopFront(waits)) < 0.2 * arrayAvg(arrayPopFront(waits)) AS may_be_poll
      FROM view(SELECT * FROM ${calls} WHERE length(steps) > 1)
    )
    ARRAY JOIN steps.attempt AS number, waits AS waited, plans AS planned,
      ${earlier('waits', 1)} AS waited_before, ${earlier('plans', 1)} AS planned_before,
      ${earlier('steps.attempt', 1)} AS after_number, ${earlier('steps.outcome', 1)} AS after_outcome,
      ${earlier('steps.retry_after_ms', 1)} AS asked, ${earlier('steps.error_class', 1)} AS after_class,
      ${earlier('steps.error_type', 1)} AS after_type, ${earlier('steps.status_code', 1)} AS after_status,
      ${earlier('steps.idempotent', 1)} AS after_idempotent,
      ${earlier('steps.attempt', 2)} AS earlier_number, ${earlier('steps.retry_after_ms', 2)} AS earlier_asked,
      ${earlier('steps.error_class', 2)} AS earlier_class
    WHERE number > 1 AND after_number = number - 1 AND after_outcome != 'success'`
}

/** In the order of the columns above. */
function foldedResends(attempts: Sql): Sql {
  return sql`
    SELECT ${SERIES_COLUMNS}, if(inferred, '', toString(library)), if(inferred, '', toString(library_version)),
      toUInt8(inferred), folded, toUInt64(0), '', '', toUInt8(inferred), toUInt32(attempt + 1), -1., 0, -1., 0., 0,
      toString(error_class), toString(error_type), status_code, toString(idempotent), -1., recoveries
    FROM (
      SELECT *, sumIf(folded, outcome = 'success') OVER (PARTITION BY ${SERIES_COLUMNS}) AS recoveries
      FROM ${attempts} WHERE folded > 0 AND ${FAILED_OR_RETRY}
    )
    WHERE outcome = 'retry'`
}
