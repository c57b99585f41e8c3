import { groupBy, sumOf } from '../../../model/lists.ts'
import { countOf } from '../../../model/numbers.ts'
import type { OperationSeries } from '../../../model/series.ts'
import type { Database } from '../../../store/database.ts'
import { type Calls, SERIES_HASH } from '../../../store/read/calls.ts'
import { namedCondition, SERIES_COLUMNS } from '../../../store/series.ts'
import { type Sql, sql } from '../../../store/sql.ts'
import { advise, LIBRARIES_IN_USE, type LibraryInUse } from '../advice/advise.ts'
import { type Draft, examplesWhere, seriesOf, soleLibrary } from '../check.ts'

/** Time is cut into periods of about this many calls, so that a quiet series is judged like a busy one. */
const PERIOD_CALLS = 10
/** A period is an outage when fewer of its calls than this succeed. Its two neighbours are set aside with it. */
const OUTAGE_BELOW = 0.4
const MIN_PERIODS = 4
const MIN_CALLS = 20
const MIN_ATTEMPTS = 30
const FUTILE_UP_TO = 0.03
const SUSPECT_UP_TO = 3 * FUTILE_UP_TO

const NUMBER = sql`least(attempt, 50)`
// Retries that ended in a permanent error are left out: they have a finding of their own.
const IS_RETRY = sql`attempt > 1 AND error_class != 'permanent'`

/** A series in which the retries of some number hardly ever succeed. */
interface Suspect extends OperationSeries {
  hash: number
  libraries: LibraryInUse[]
  anyInferred: number
  /** Its retries of each number, outages included. */
  totals: [number: number, attempts: number, successes: number][]
}

/** The attempts of one number in one series, outside outages. */
interface NumberedAttempts {
  hash: number
  number: number
  attempts: number
  successes: number
  periods: number
  examples: string[]
}

/** This needs only counts, so it reads every attempt and summary, however many calls failed. */
export async function futileAttempts(db: Database, { attempts, callAttempts }: Calls): Promise<Draft[]> {
  const suspects = await readSuspects(db, callAttempts)
  // Most series are cleared by then, and the next query is costly even to plan.
  if (suspects.length === 0) return []
  const theirs = sql`(SELECT * FROM ${attempts} WHERE ${namedCondition(suspects)})`
  const bySeries = groupBy(await readOutsideOutages(db, theirs), ({ hash }) => hash)
  return suspects.flatMap((suspect) => judge(suspect, bySeries.get(suspect.hash) ?? []) ?? [])
}

function judge(series: Suspect, byNumber: NumberedAttempts[]): Draft | undefined {
  for (const [index, { number, attempts: calls, periods, examples }] of byNumber.entries()) {
    const attempts = sumOf(byNumber.slice(index), (later) => later.attempts)
    const successes = sumOf(byNumber.slice(index), (later) => later.successes)
    if (calls < MIN_CALLS || attempts < MIN_ATTEMPTS || periods < MIN_PERIODS) return undefined
    // Held against the calls that got this far, so that a long hopeless tail cannot hide an attempt that works.
    if (successes > FUTILE_UP_TO * calls || rescuesInOutages(series, number)) continue
    return {
      ...seriesOf(series),
      library: soleLibrary(series.libraries),
      inferred: series.anyInferred > 0,
      kind: 'futile_attempts',
      severity: 'info',
      title: 'Late attempts almost never succeed',
      summary: `Outside outages, ${countOf(calls, 'call')} reached attempt ${number}. From there on they made ${countOf(attempts, 'attempt')}, of which ${successes || 'none'} succeeded.`,
      advice: advise(series.libraries, 'limit', number - 1),
      affected: attempts - successes,
      evidence: [
        { label: 'First futile attempt', value: number, unit: 'count' },
        { label: 'Attempts from there on', value: attempts, unit: 'count' },
        { label: 'Share that succeeded', value: successes / attempts, unit: 'ratio' },
      ],
      examples,
    }
  }
  return undefined
}

/** Attempts that rescue many calls in a brown-out are not futile, even if they never help at other times. */
function rescuesInOutages({ totals }: Suspect, from: number): boolean {
  const reached = totals.find(([number]) => number === from)?.[1] ?? 0
  return sumOf(totals, ([number, , successes]) => (number >= from ? successes : 0)) > SUSPECT_UP_TO * reached
}

function readSuspects(db: Database, attempts: Sql): Promise<Suspect[]> {
  return db.query(sql`
    SELECT ${SERIES_COLUMNS}, ${SERIES_HASH} AS hash, groupUniqArrayArray(in_use) AS libraries,
      max(any_inferred) AS anyInferred, groupArray([toUInt64(number), tries, successes]) AS totals
    FROM (
      SELECT ${SERIES_COLUMNS}, ${NUMBER} AS number, ${LIBRARIES_IN_USE} AS in_use, max(toUInt8(inferred)) AS any_inferred,
        sum(weight) AS tries, sumIf(weight, outcome = 'success') AS successes
      FROM ${attempts} WHERE ${IS_RETRY}
      GROUP BY ${SERIES_COLUMNS}, number
    )
    GROUP BY ${SERIES_COLUMNS}
    HAVING max(tries >= ${MIN_CALLS} AND successes <= ${SUSPECT_UP_TO} * tries)`)
}

function readOutsideOutages(db: Database, attempts: Sql): Promise<NumberedAttempts[]> {
  const inOrder = sql`PARTITION BY hash ORDER BY`
  return db.query(sql`
    SELECT hash, entry.1 AS number, sum(entry.2) AS attempts, sum(entry.3) AS successes,
      uniqExact(period) AS periods, ${examplesWhere(sql`1`, sql`entry.4`)} AS examples
    FROM (
      SELECT hash, period, groupArrayArray(entries) AS entries,
        max(sum(succeeded) < ${OUTAGE_BELOW} * sum(calls))
          OVER (${inOrder} period ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS near_outage
      FROM (
        SELECT hash, second, sumIf(tries, number = 1) AS calls, sum(wins) AS succeeded,
          groupArrayIf((number, retries, wins, example), retries > 0) AS entries,
          intDiv(sum(calls) OVER (${inOrder} second), ${PERIOD_CALLS}) AS period
        FROM (
          SELECT ${SERIES_HASH} AS hash, toUnixTimestamp(start_time) AS second, ${NUMBER} AS number,
            sum(weight) AS tries, sumIf(weight, ${IS_RETRY}) AS retries, sumIf(weight, outcome = 'success') AS wins,
            minIf(correlation_id, ${IS_RETRY} AND folded = 0 AND outcome != 'success') AS example
          FROM ${attempts}
          GROUP BY hash, second, number
        )
        GROUP BY hash, second
      )
      GROUP BY hash, period
    )
    ARRAY JOIN entries AS entry
    WHERE NOT near_outage
    GROUP BY hash, number
    ORDER BY number`)
}
