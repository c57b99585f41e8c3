import { groupBy, sumOf } from '../../model/lists.ts'
import { type Range, rangeView } from '../../model/range.ts'
import type { AttemptFilter } from '../../model/series.ts'
import type { Store } from '../../store/index.ts'
import { attemptsIn, callAttemptsIn } from '../../store/read/attempts.ts'
import { derivedWaits } from '../../store/read/waits.ts'
import { attemptCondition } from '../../store/series.ts'
import { type Sql, sql } from '../../store/sql.ts'
import { type Breakdown, MAX_ATTEMPT_NUMBER } from './schema.ts'
import { readTopErrors } from './top-errors.ts'

const BACKOFF_EDGES_MS = [0, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000]
const NO_BIN = -1

interface Bin {
  /** The lower edge of the wait's bin. */
  edge: number
  attempts: number
}

interface AttemptGroup extends Bin {
  number: number
  successes: number
  /** Retries whose spans do not say how long they waited. */
  untimed: number
}

export async function readBreakdown(store: Store, range: Range, filter: AttemptFilter): Promise<Breakdown> {
  const scope = { ranges: [range], where: attemptCondition(filter) }
  const groups = await store.reads.query<AttemptGroup>(sql`
    SELECT toUInt8(least(attempt, ${MAX_ATTEMPT_NUMBER})) AS number,
      if(attempt > 1 AND folded = 0, ${binOf(sql`backoff_ms`)}, ${NO_BIN}) AS edge,
      sum(weight) AS attempts, sumIf(weight, outcome = 'success') AS successes,
      countIf(attempt > 1 AND folded = 0 AND backoff_ms IS NULL) AS untimed
    FROM ${await attemptsIn(store, scope)} GROUP BY number, edge ORDER BY number`)
  const [gaps, topErrors] = await Promise.all([
    groups.some(({ untimed }) => untimed > 0) ? readGaps(store, await callAttemptsIn(store, scope)) : [],
    groups.some((group) => group.successes < group.attempts) ? readTopErrors(store, range, filter) : [],
  ])
  return { ...rangeView(range), byAttempt: byAttempt(groups), backoff: byWait([...groups, ...gaps]), topErrors }
}

function binOf(waitMs: Sql): Sql {
  return sql`toInt32(ifNull(roundDown(${waitMs}, ${BACKOFF_EDGES_MS}), ${NO_BIN}))`
}

/** Where a span gives no wait, the gap since the attempt before it stands in. */
function readGaps(store: Store, attempts: Sql): Promise<Bin[]> {
  return store.reads.query(sql`
    SELECT ${binOf(sql`wait_ms`)} AS edge, count() AS attempts FROM ${derivedWaits(attempts)} GROUP BY edge`)
}

function byAttempt(groups: AttemptGroup[]): Breakdown['byAttempt'] {
  return [...groupBy(groups, ({ number }) => number)].map(([attempt, own]) => ({
    attempt,
    attempts: sumOf(own, (group) => group.attempts),
    successes: sumOf(own, (group) => group.successes),
  }))
}

function byWait(groups: Bin[]): Breakdown['backoff'] {
  const bins = BACKOFF_EDGES_MS.map((fromMs, index) => ({
    fromMs,
    toMs: BACKOFF_EDGES_MS[index + 1] ?? null,
    retries: sumOf(groups, ({ edge, attempts }) => (edge === fromMs ? attempts : 0)),
  }))
  const inUse = ({ retries }: { retries: number }): boolean => retries > 0
  return bins.slice(Math.max(0, bins.findIndex(inUse)), bins.findLastIndex(inUse) + 1)
}
