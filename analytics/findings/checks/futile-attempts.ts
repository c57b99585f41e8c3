import { groupBy, sumOf } from '../../../model/lists.ts'
import { countOf } from '../../../model/numbers.ts'
import { seriesKey } from '../../../model/series.ts'
import { startsInAny } from '../../../store/read/attempts.ts'
import { SERIES_COLUMNS, seriesCondition } from '../../../store/series.ts'
import { or, sql } from '../../../store/sql.ts'
import { adviseLimit } from '../advice/advise.ts'
import { type Draft, MAX_EXAMPLES, type Scope, SERIES_HASH, type Subject, subjectOf } from '../check.ts'

/** Time is cut into spells of about this many calls, so that a quiet series is judged like a busy one. */
const SPELL_CALLS = 10
/** A spell is an outage when fewer of its calls than this succeed. Its two neighbours are set aside with it. */
const OUTAGE_BELOW = 0.4
const MIN_SPELLS = 4
const MIN_CALLS = 20
const MIN_ATTEMPTS = 30
const FUTILE_UP_TO = 0.03

/** One attempt number of one series, outside outages. */
interface Rung extends Subject {
  number: number
  attempts: number
  successes: number
  spells: number
  examples: string[]
}

export async function futileAttempts(scope: Scope): Promise<Draft[]> {
  const ladders = groupBy(await readRungs(scope), seriesKey)
  return [...ladders.values()].flatMap((ladder) => judge(ladder) ?? [])
}

function judge(ladder: Rung[]): Draft | undefined {
  for (const [index, rung] of ladder.entries()) {
    const attempts = sumOf(ladder.slice(index), (later) => later.attempts)
    const successes = sumOf(ladder.slice(index), (later) => later.successes)
    if (rung.attempts < MIN_CALLS || attempts < MIN_ATTEMPTS || rung.spells < MIN_SPELLS) return undefined
    // Held against the calls that got this far, so that a long hopeless tail cannot hide an attempt that works.
    if (successes > FUTILE_UP_TO * rung.attempts) continue
    return {
      ...subjectOf(rung),
      kind: 'futile_attempts',
      severity: 'info',
      title: 'Late attempts almost never succeed',
      summary: `Outside outages, ${countOf(rung.attempts, 'call')} reached attempt ${rung.number}. From there on they made ${countOf(attempts, 'attempt')}, of which ${successes || 'none'} succeeded.`,
      advice: adviseLimit(rung.library, rung.number - 1),
      affected: attempts - successes,
      evidence: [
        { label: 'First futile attempt', value: rung.number, unit: 'count' },
        { label: 'Attempts from there on', value: attempts, unit: 'count' },
        { label: 'Share that succeeded', value: successes / attempts, unit: 'ratio' },
      ],
      examples: rung.examples,
    }
  }
  return undefined
}

/** Retries that ended in a permanent error are left out: they have a finding of their own. */
async function readRungs({ db, windows, filters }: Scope): Promise<Rung[]> {
  const inScope = sql`${startsInAny(windows)} AND ${or(filters.map(seriesCondition))}`
  const late = sql`attempt > 1 AND error_class != 'permanent'`
  const inOrder = sql`PARTITION BY ${SERIES_COLUMNS} ORDER BY`
  // In most series no retry looks futile even with outages counted, and the query below is costly even to plan.
  const suspects = await db.query<{ hash: number }>(sql`
    SELECT DISTINCT ${SERIES_HASH} AS hash FROM attempts WHERE ${inScope} AND ${late}
    GROUP BY ${SERIES_COLUMNS}, attempt
    HAVING sum(weight) >= ${MIN_CALLS} AND sumIf(weight, outcome = 'success') <= ${3 * FUTILE_UP_TO} * sum(weight)`)
  if (suspects.length === 0) return []
  return db.query<Rung>(sql`
    SELECT ${SERIES_COLUMNS}, any(used) AS library, rung.1 AS number, sum(rung.2) AS attempts, sum(rung.3) AS successes,
      uniqExact(spell) AS spells, groupUniqArrayIf(${MAX_EXAMPLES})(rung.4, rung.4 != '') AS examples
    FROM (
      SELECT ${SERIES_COLUMNS}, spell, any(used) AS used, groupArrayArray(rungs) AS rungs,
        max(sum(succeeded) < ${OUTAGE_BELOW} * sum(calls))
          OVER (${inOrder} spell ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS near_outage
      FROM (
        SELECT ${SERIES_COLUMNS}, second, any(used) AS used,
          sumIf(tries, number = 1) AS calls, sum(wins) AS succeeded,
          groupArrayIf((number, late_tries, wins, example), late_tries > 0) AS rungs,
          intDiv(sum(calls) OVER (${inOrder} second), ${SPELL_CALLS}) AS spell
        FROM (
          SELECT ${SERIES_COLUMNS}, toUnixTimestamp(start_time) AS second, least(attempt, 50) AS number,
            any(library) AS used, sum(weight) AS tries, sumIf(weight, ${late}) AS late_tries,
            sumIf(weight, outcome = 'success') AS wins,
            anyIf(correlation_id, ${late} AND folded = 0 AND outcome != 'success') AS example
          FROM attempts FINAL
          WHERE ${inScope} AND ${SERIES_HASH} IN ${suspects.map(({ hash }) => hash)}
          GROUP BY ${SERIES_COLUMNS}, second, number
        )
        GROUP BY ${SERIES_COLUMNS}, second
      )
      GROUP BY ${SERIES_COLUMNS}, spell
    )
    ARRAY JOIN rungs AS rung
    WHERE NOT near_outage
    GROUP BY ${SERIES_COLUMNS}, number
    ORDER BY number`)
}
