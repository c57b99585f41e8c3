import type { ErrorClass } from '@retrylens/sdk/attributes'
import type { Database } from '../../store/database.ts'
import { type SeriesFilter, seriesCondition } from '../../store/series.ts'
import { microsecond, or, type Sql, sql, startsWithin } from '../../store/sql.ts'
import { type Range, rangeView, toRfc3339 } from '../params.ts'
import { groupBy, sumOf } from '../shared/lists.ts'
import { type Breakdown, MAX_ATTEMPT_NUMBER } from './schema.ts'

const BACKOFF_EDGES_MS = [0, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000]
const TOP_ERRORS = 10

interface AttemptGroup {
  number: number
  /** The lower edge of the wait's bin; null for first attempts and unknown waits. */
  edge: number | null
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
  const [groups, topErrors] = await Promise.all([
    db.query<AttemptGroup>(sql`
      SELECT least(attempt, ${MAX_ATTEMPT_NUMBER}) AS number,
        if(attempt > 1 AND folded = 0, roundDown(backoff_ms, ${BACKOFF_EDGES_MS}), NULL) AS edge,
        sum(weight) AS attempts, sumIf(weight, outcome = 'success') AS successes
      FROM attempts FINAL WHERE ${where} GROUP BY number, edge ORDER BY number`),
    readTopErrors(db, where),
  ])
  return {
    ...rangeView(range),
    byAttempt: byAttempt(groups),
    backoff: byWait(groups),
    topErrors,
  }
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

/** Counts without the texts, which are the costly columns, and then reads only the latest example of each. */
async function readTopErrors(db: Database, where: Sql): Promise<Breakdown['topErrors']> {
  const groups = await db.query<ErrorGroup>(sql`
    SELECT error_class, error_type, status_code, sum(weight) AS count,
      toUnixTimestamp64Micro(argMax(start_time, (folded = 0, start_time))) AS last_us
    FROM attempts FINAL WHERE ${where} AND outcome != 'success'
    GROUP BY error_class, error_type, status_code ORDER BY count DESC, last_us DESC LIMIT ${TOP_ERRORS}`)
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
