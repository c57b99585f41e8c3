import type { Range } from '../../model/range.ts'
import type { AttemptFilter, OperationSeries } from '../../model/series.ts'
import { HOUR_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import type { Store } from '../index.ts'
import { attemptCondition, SERIES_COLUMNS } from '../series.ts'
import { and, or, raw, type Sql, sql } from '../sql.ts'
import { readWatermarks } from '../watermarks.ts'
import { attemptsIn, callAttemptsIn } from './attempts.ts'

/** The calls with a failure that are read for one series. Past it, the series is sampled. */
export const CALL_LIMIT = 100_000
/** How long after the range's end a call is followed. */
export const FOLLOW_MS = HOUR_MS

export interface CallScope {
  range: Range
  /** A series is read if it matches any of these. */
  filters: readonly AttemptFilter[]
  /** Replaces `CALL_LIMIT`. */
  limit?: number | undefined
}

/** The failures and retries of a series in the range, and how much of them is in the relation. The counts are exact. */
export interface SeriesCounts extends OperationSeries {
  /** Its `SERIES_HASH`. */
  hash: number
  /** Calls with a failure that have spans of their own. */
  callsWithFailure: number
  /** 1 if all those calls are in the relation, and otherwise the weight of each one that is. */
  oneIn: number
  /** Attempts that were retries, or were retried, and arrived as summaries. They are in no call. */
  foldedRetries: number
  /** The attempts that `foldedRetries` counts, and those of the calls that the sample leaves out, by estimate. */
  unreadAttempts: number
}

export interface Calls {
  /**
   * A relation with a row for each call with a failure. Its columns:
   *
   * - the four of its series, `service_version`, `sequence_id`, `correlation_id`, `trace_id` and `parent_sequence_id`
   * - `inferred`; `library` and `library_version`, which are empty for an inferred call, since no library made it retry
   * - `weight`: how many calls it stands for, so count with `sum(weight)`
   * - `ending`: the outcome of its last attempt so far; `is_whole`: it has every attempt from the first to that one
   * - `steps`: its attempts in order, each a tuple with the fields of `STEP_FIELDS`. An unknown wait is -1
   */
  calls: Sql
  /** All the scope's attempts, summaries included, as `attemptsIn` gives them. Never sampled. */
  attempts: Sql
  /** The same as `callAttemptsIn` gives them, which is quicker where first-try successes do not matter. */
  callAttempts: Sql
  /** Every attempt of `calls` and every summary of such attempts, and perhaps some more. It is quick to read. */
  failuresAndRetries: Sql
  /** Every series with a failure or a retry in the range. */
  series: SeriesCounts[]
  /** Attempts before this time (epoch ms) have expired. */
  keptFrom: number
  /** False if acknowledged spans could not be brought into the tables, as on a full disk. */
  isCurrent: boolean
}

const STEP_FIELDS = {
  start_us: ['Int64', 'toUnixTimestamp64Micro(start_time)'],
  attempt: ['UInt32', 'attempt'],
  end_us: ['Int64', 'toUnixTimestamp64Micro(start_time) + toInt64(duration_us)'],
  outcome: ['String', 'toString(outcome)'],
  backoff_ms: ['Float32', 'ifNull(backoff_ms, -1)'],
  planned_backoff_ms: ['Float32', 'ifNull(planned_backoff_ms, -1)'],
  retry_after_ms: ['Float32', 'ifNull(retry_after_ms, -1)'],
  error_class: ['String', 'toString(error_class)'],
  error_type: ['String', 'toString(error_type)'],
  status_code: ['UInt32', 'status_code'],
  idempotent: ['String', 'toString(idempotent)'],
  trace_id: ['FixedString(16)', 'trace_id'],
  own_correlation_id: ['String', 'own_correlation_id'],
  parent_sequence_id: ['String', 'parent_sequence_id'],
  inferred: ['UInt8', 'toUInt8(inferred)'],
  service_version: ['String', 'toString(service_version)'],
  library: ['String', 'toString(library)'],
  library_version: ['String', 'toString(library_version)'],
} as const

const fields = Object.entries(STEP_FIELDS)
const STEP = raw(
  `CAST((${fields.map(([, [, value]]) => value)}), 'Tuple(${fields.map(([name, [type]]) => `${name} ${type}`)})')`,
)

/** A series as a number that JSON carries whole. */
export const SERIES_HASH = sql`bitShiftRight(cityHash64(${SERIES_COLUMNS}), 12)`

/** A condition on attempts: those of calls with a failure, and the summaries that stand for such attempts. */
export const FAILED_OR_RETRY = sql`(attempt > 1 OR outcome != 'success')`

/**
 * Reads the calls with a failure that have an attempt in the range. A call that succeeds at once is only counted.
 *
 * - Every acknowledged span is there once, in its latest form.
 * - A call that is under way at the range's end is followed for an hour more. One that began before the range has
 *   only its attempts since, and is not `is_whole`. Nor is one of which some attempts were folded.
 * - Each series is read by itself, so nothing here depends on another series' traffic. Past the limit, whole calls are
 *   chosen by a hash of their sequence ID, and `oneIn` says so. Time is never sliced.
 * - A sequence ID that a series uses again, in another trace or after a call's end, is another call.
 */
export async function readCalls(store: Pick<Store, 'intake' | 'reads'>, scope: CallScope): Promise<Calls> {
  const isCurrent = await store.intake.flush().then(
    () => true,
    () => false,
  )
  const matching = or(scope.filters.map(attemptCondition))
  const attempts = await attemptsIn(store, { ranges: [scope.range], where: matching })
  const callAttempts = await callAttemptsIn(store, { ranges: [scope.range], where: matching })
  const later = await callAttemptsIn(store, {
    ranges: [{ from: scope.range.to, to: scope.range.to + FOLLOW_MS }],
    where: sql`${matching} AND attempt > 1`,
  })
  const [counted, watermarks, anyLater] = await Promise.all([
    countSeries(store.reads, callAttempts, scope.limit ?? CALL_LIMIT),
    readWatermarks(store.reads),
    store.reads.query(sql`SELECT 1 FROM ${later} LIMIT 1`),
  ])
  const sampled = counted.filter(({ oneIn }) => oneIn > 1)
  const weight =
    sampled.length === 0
      ? sql`1`
      : sql`transform(${SERIES_HASH}, ${sampled.map(({ hash }) => hash)}, ${sampled.map(({ oneIn }) => oneIn)}, 1)`
  const isSampled = sampled.length === 0 ? sql`1` : sql`cityHash64(sequence_id) % ${weight} = 0`
  const within = sql`(SELECT * FROM ${callAttempts} WHERE ${and([sql`folded = 0`, FAILED_OR_RETRY, isSampled])})`
  // Most ranges end now, and are spared a second pass.
  const calls = intoCalls(anyLater.length === 0 ? within : withLaterAttempts(within, later), weight)
  return {
    calls: sql`(SELECT * FROM ${calls} WHERE steps[1].start_us < ${Math.round(scope.range.to * 1000)})`,
    attempts,
    callAttempts,
    failuresAndRetries: await callAttemptsIn(store, {
      ranges: [{ ...scope.range, to: scope.range.to + FOLLOW_MS }],
      where: sql`${matching} AND ${FAILED_OR_RETRY}`,
    }),
    series: counted,
    keptFrom: watermarks.attempts,
    isCurrent,
  }
}

function countSeries(db: Database, attempts: Sql, limit: number): Promise<SeriesCounts[]> {
  // Where first attempts were folded, the second ones tell how many calls there are.
  return db.query(sql`
    SELECT ${SERIES_COLUMNS}, ${SERIES_HASH} AS hash,
      greatest(countIf(folded = 0 AND attempt = 1 AND outcome != 'success'), countIf(folded = 0 AND attempt = 2))
        AS callsWithFailure,
      greatest(1, ceil(callsWithFailure / ${limit})) AS oneIn,
      sumIf(folded, attempt > 1 OR outcome = 'retry') AS foldedRetries,
      foldedRetries + ceil(countIf(folded = 0) * (1 - 1 / oneIn)) AS unreadAttempts
    FROM ${attempts} WHERE ${FAILED_OR_RETRY}
    GROUP BY ${SERIES_COLUMNS} ORDER BY ${SERIES_COLUMNS}`)
}

function withLaterAttempts(within: Sql, later: Sql): Sql {
  const sequence = sql`cityHash64(${SERIES_COLUMNS}, sequence_id)`
  return sql`(
    SELECT * FROM ${within}
    UNION ALL
    SELECT * FROM ${later}
    WHERE folded = 0 AND ${sequence} IN (SELECT ${sequence} FROM ${within} WHERE outcome IN ('retry', 'failure'))
  )`
}

/**
 * Makes a relation like `Calls.calls` from one of single attempts.
 *
 * An ID's attempts are one call if their numbers rise, even across traces, as a queue's job does. If they do not, the
 * ID was used again: each trace is then taken by itself, unless every attempt has its own.
 */
export function intoCalls(attempts: Sql, weight = sql`1`): Sql {
  return sql`(
    SELECT ${SERIES_COLUMNS}, sequence_id, steps, ${weight} AS weight,
      steps[1].service_version AS service_version, steps[1].trace_id AS trace_id, steps[1].parent_sequence_id AS parent_sequence_id,
      if(steps[1].own_correlation_id = '', lower(hex(trace_id)), steps[1].own_correlation_id) AS correlation_id,
      has(steps.inferred, 1) AS inferred,
      if(inferred, '', steps[-1].library) AS library, if(inferred, '', steps[-1].library_version) AS library_version,
      steps[-1].outcome AS ending, steps[-1].attempt = length(steps) AS is_whole
    FROM (
      SELECT ${SERIES_COLUMNS}, sequence_id, groupArray(${STEP}) AS found,
        arrayWithConstant(count(), greatest(arrayUniq(found.attempt), arrayUniq(found.trace_id)) < count()) AS by_trace,
        arraySort((step, apart) -> (if(apart, cityHash64(step.trace_id), 0), step.start_us, step.attempt), found, by_trace)
          AS sorted
      FROM ${attempts}
      GROUP BY ${SERIES_COLUMNS}, sequence_id
    )
    ARRAY JOIN arraySplit(
      (step, apart, number, trace) -> step.attempt <= number OR (apart AND step.trace_id != trace),
      sorted, by_trace, arrayShiftRight(sorted.attempt, 1), arrayShiftRight(sorted.trace_id, 1)
    ) AS steps
  )`
}
