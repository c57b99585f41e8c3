import type { ErrorClass } from '@retrylens/sdk/attributes'
import { groupBy, sumOf } from '../../model/lists.ts'
import { type Range, rangeView } from '../../model/range.ts'
import type { SeriesFilter } from '../../model/series.ts'
import { toRfc3339 } from '../../model/time.ts'
import type { Database } from '../../store/database.ts'
import { seriesCondition } from '../../store/series.ts'
import { microsecond, or, type Sql, sql, startsWithin } from '../../store/sql.ts'
import { type Breakdown, MAX_ATTEMPT_NUMBER } from './schema.ts'

const BACKOFF_EDGES_MS = [0, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000]
const TOP_ERRORS = 10
const MAX_ATTEMPT_GROUPS = MAX_ATTEMPT_NUMBER * (BACKOFF_EDGES_MS.length + 1)

interface AttemptGroup {
  number: number
  /** The lower edge of the wait's bin; -1 for first attempts and unknown waits. */
  edge: number
  attempts: number
  successes: number
}

interface ErrorGroup {
  error_class: ErrorClass
  error_type: string
  status_code: number
  count: number
  last_us: number
}

export async function readBreakdown(db: Database, range: Range, filter: SeriesFilter): Promise<Breakdown> {
  const where = sql`${startsWithin(range)} AND ${seriesCondition(filter)}`
  const rows = await readGroups(db, where)
  const groups = rows.filter((row) => !row.by_error).sort((a, b) => a.number - b.number)
  const errors = rows.filter((row) => row.by_error && row.count > 0).slice(0, TOP_ERRORS)
  return {
    ...rangeView(range),
    byAttempt: byAttempt(groups),
    backoff: byWait(groups),
    topErrors: await withExamples(db, where, errors),
  }
}

/** Both groupings from one pass, since reading the attempts is most of the cost. The commonest errors come first. */
function readGroups(db: Database, where: Sql): Promise<(AttemptGroup & ErrorGroup & { by_error: number })[]> {
  return db.query(sql`
    SELECT grouping(number) AS by_error, number, edge, error_class, error_type, status_code,
      sum(total) AS attempts, sumIf(total, succeeded) AS successes, attempts - successes AS count,
      toUnixTimestamp64Micro(argMaxIf(latest, (single, latest), NOT succeeded)) AS last_us
    FROM (
      SELECT toUInt8(least(attempt, ${MAX_ATTEMPT_NUMBER})) AS number, folded = 0 AS single,
        toInt32(if(attempt > 1 AND single, ifNull(roundDown(backoff_ms, ${BACKOFF_EDGES_MS}), -1), -1)) AS edge,
        error_class, error_type, status_code, outcome = 'success' AS succeeded,
        sum(weight) AS total, max(start_time) AS latest
      FROM attempts FINAL WHERE ${where}
      GROUP BY number, single, edge, error_class, error_type, status_code, succeeded
    )
    GROUP BY GROUPING SETS ((number, edge), (error_class, error_type, status_code))
    ORDER BY count DESC, last_us DESC LIMIT ${MAX_ATTEMPT_GROUPS} BY by_error`)
}

function byAttempt(groups: AttemptGroup[]): Breakdown['byAttempt'] {
  return [...groupBy(groups, ({ number }) => number)].map(([attempt, own]) => ({
    attempt,
    attempts: sumOf(own, (group) => group.attempts),
    successes: sumOf(own, (group) => group.successes),
  }))
}

function byWait(groups: AttemptGroup[]): Breakdown['backoff'] {
  const bins = BACKOFF_EDGES_MS.map((fromMs, index) => ({
    fromMs,
    toMs: BACKOFF_EDGES_MS[index + 1] ?? null,
    retries: sumOf(groups, ({ edge, attempts }) => (edge === fromMs ? attempts : 0)),
  }))
  const inUse = ({ retries }: { retries: number }): boolean => retries > 0
  return bins.slice(Math.max(0, bins.findIndex(inUse)), bins.findLastIndex(inUse) + 1)
}

/** Texts are the costly columns, so only the latest attempt of each group is read for them. */
async function withExamples(db: Database, where: Sql, groups: ErrorGroup[]): Promise<Breakdown['topErrors']> {
  if (groups.length === 0) return []
  const moments = or(groups.map(({ last_us }) => sql`start_time = ${microsecond(last_us)}`))
  const examples = await db.query<ErrorGroup & { error_message: string; correlation_id: string }>(sql`
    SELECT error_class, error_type, status_code, error_message, correlation_id
    FROM attempts WHERE ${where} AND ${moments} AND folded = 0 AND outcome != 'success'
    ORDER BY start_time DESC LIMIT 1 BY error_class, error_type, status_code`)

  return groups.map(({ error_class, error_type, status_code, count, last_us }) => {
    const example = examples.find(
      (row) => row.error_class === error_class && row.error_type === error_type && row.status_code === status_code,
    )
    return {
      errorClass: error_class,
      errorType: error_type || null,
      statusCode: status_code || null,
      count,
      lastSeen: toRfc3339(last_us / 1000),
      message: example?.error_message || null,
      correlationId: example?.correlation_id ?? null,
    }
  })
}
