import { startsInAny } from '../../store/read/attempts.ts'
import { SERIES_COLUMNS, seriesCondition } from '../../store/series.ts'
import { join, or, raw, sql } from '../../store/sql.ts'
import { type Check, cameEarly, type Draft, type Scope, type Subject, subjectOf } from './check.ts'

type Row = Subject & Record<string, unknown>

/**
 * Runs all the checks in one pass over the resends. A resend is an attempt together with the one before it:
 *
 * - `call`, `correlation`, `recovered`: its sequence, that sequence's correlation ID, and whether it ended well
 * - `number`: the attempt's number, from 2
 * - `waited`: the measured wait before it; `chosen`: the planned wait where known (`is_planned`), else the measured one
 * - `hint`: what the server had asked for, or 0; `is_own`: the wait is known, and the client chose it, not the server
 * - `after_class`, `after_type`, `after_status`, `after_idempotent`: the failure before it
 * - `chosen_before`: the call's previous wait, where that was the client's own and followed the same class of error
 */
export async function checkResends(scope: Scope, checks: readonly Check<never>[]): Promise<Draft[]> {
  const columns = checks.flatMap((check, index) =>
    Object.entries(check.measures).map(([name, measure]) => sql`${measure} AS ${raw(`m${index}_${name}`)}`),
  )
  // A duplicate of a span follows its twin rather than the attempt before, so it falls away without FINAL's cost.
  const rows = await scope.db.query<Row>(sql`
    SELECT ${SERIES_COLUMNS}, library, ${join(columns)}
    FROM (
      SELECT ${SERIES_COLUMNS}, library, call, correlation, recovered,
        step.1 AS number,
        toFloat64(if(step.4 >= 0, step.4, step.2 - before.3)) AS waited,
        step.5 >= 0 AS is_planned,
        if(is_planned, toFloat64(step.5), waited) AS chosen,
        toFloat64(before.6) AS hint,
        chosen >= 0 AND (hint = 0 OR ${cameEarly(sql`waited`, sql`hint`)}) AS is_own,
        before.7 AS after_class, before.8 AS after_type, before.9 AS after_status, before.10 AS after_idempotent,
        if(earlier.1 = number - 2 AND earlier.6 = 0 AND earlier.7 = after_class,
          toFloat64(if(before.5 >= 0, before.5, if(before.4 >= 0, before.4, before.2 - earlier.3))), -1) AS chosen_before
      FROM (
        SELECT ${SERIES_COLUMNS}, library, cityHash64(sequence_id) AS call, any(correlation_id) AS correlation,
          max(outcome = 'success') AS recovered,
          arraySort(step -> step.1, groupArray((
            attempt, toUnixTimestamp64Micro(start_time) / 1000, (toUnixTimestamp64Micro(start_time) + duration_us) / 1000,
            ifNull(backoff_ms, -1), ifNull(planned_backoff_ms, -1), ifNull(retry_after_ms, 0),
            error_class, toString(error_type), status_code, idempotent, outcome = 'success'
          ))) AS steps
        FROM attempts
        WHERE ${startsInAny(scope.windows)} AND ${or(scope.filters.map(seriesCondition))}
          AND folded = 0 AND (attempt > 1 OR outcome IN ('retry', 'failure'))
        GROUP BY ${SERIES_COLUMNS}, library, call
        HAVING length(steps) > 1
      )
      ARRAY JOIN steps AS step, arrayShiftRight(steps, 1) AS before, arrayShiftRight(steps, 2) AS earlier
      WHERE number > 1 AND before.1 = number - 1 AND NOT before.11
    )
    GROUP BY ${SERIES_COLUMNS}, library`)

  return rows.flatMap((row) =>
    checks.flatMap((check, index) => {
      const measured = Object.fromEntries(Object.keys(check.measures).map((name) => [name, row[`m${index}_${name}`]]))
      const verdict = check.judge(measured as never, row.library)
      return verdict ? [{ ...subjectOf(row), ...verdict }] : []
    }),
  )
}
