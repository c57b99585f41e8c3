import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Database } from '../../store/database.ts'
import { second, sql } from '../../store/sql.ts'
import type { Range } from '../params.ts'
import { groupBy, sumOf } from '../shared/lists.ts'
import { clip, errorText } from '../shared/words.ts'
import { hopCondition, hopKey, type Place, placeKey, SERIES_COLUMNS } from './place.ts'
import { ROW_BUDGET, type Sample, slicesOf, startsInAny, storedRows } from './sample.ts'

/** An attempt's error, in one column. */
export const ERROR_PARTS = sql`(status_code, toString(error_type), error_message)`
export type ErrorParts = [statusCode: number, errorType: string, errorMessage: string]

export function errorLine([statusCode, errorType, errorMessage]: ErrorParts): string | null {
  return clip(errorText({ statusCode, errorType, errorMessage }).replace(/\s+/g, ' '), 300) || null
}

interface ErrorRow extends Place {
  permanent: number
  count: number
  parts: ErrorParts
}

/** Each read, and the errors that a place must show in it to need no further one. A busy outage shows in the first. */
const READS = [
  { rows: ROW_BUDGET / 10, enough: 10 },
  { rows: ROW_BUDGET, enough: 1 },
]

/** The errors in the range, by the key of each place. Resent spans may count twice, which a ranking can bear. */
export async function commonErrors(
  db: Database,
  places: readonly Place[],
  range: Range,
): Promise<Map<string, ErrorRow[]>> {
  const found = new Map<string, ErrorRow[]>()
  let unheard = places
  const read = async ({ ranges, share }: Sample, enough: number): Promise<void> => {
    const byHop = groupBy(await readErrors(db, unheard, ranges), hopKey)
    unheard = unheard.filter((place) => {
      const own = (byHop.get(hopKey(place)) ?? []).filter((row) => (place.operation ?? row.operation) === row.operation)
      if (own.length > 0)
        found.set(
          placeKey(place),
          own.map((row) => ({ ...row, count: row.count / share })),
        )
      return sumOf(own, (row) => row.count) < enough
    })
  }

  const stored = await storedRows(db, [range])
  for (const { rows, enough } of READS) {
    await read(slicesOf([range], rows / stored), enough)
    if (rows >= stored || unheard.length === 0) return found
  }
  // A quiet place's few errors can fall between the slices.
  await read({ ranges: await worstBuckets(db, unheard, range), share: 1 }, 0)
  return found
}

/** For each series of these places, the part of the range in which the rollups show most of its failures. */
async function worstBuckets(db: Database, places: readonly Place[], { from, to }: Range): Promise<Range[]> {
  const rows = await db.query<{ start: number }>(sql`
    SELECT DISTINCT toUInt32(argMax(bucket, attempts - successes)) * 1000 AS start FROM rollup_10s
    WHERE bucket > ${second(from - BUCKET_MS)} AND bucket < ${second(to + 999)} AND attempts > successes AND ${hopCondition(places)}
    GROUP BY ${SERIES_COLUMNS}`)
  return rows.map(({ start }) => ({ from: Math.max(start, from), to: Math.min(start + BUCKET_MS, to) }))
}

function readErrors(db: Database, places: readonly Place[], ranges: readonly Range[]): Promise<ErrorRow[]> {
  return db.query<ErrorRow>(sql`
    SELECT environment, service, dependency, operation, error_class = 'permanent' AS permanent,
      sum(weight) AS count, argMax(${ERROR_PARTS}, folded = 0) AS parts
    FROM attempts
    WHERE ${startsInAny(ranges)} AND ${hopCondition(places)} AND outcome != 'success' AND stop_reason != 'aborted'
    GROUP BY environment, service, dependency, operation, permanent, status_code, error_type
    ORDER BY count DESC LIMIT 20000`)
}

/** The error that most attempts met, of the kind asked for where there is one. */
export function leadingError(rows: readonly ErrorRow[], permanent: boolean): string | null {
  const named = rows.filter((row) => errorLine(row.parts) !== null)
  const ofKind = named.filter((row) => Boolean(row.permanent) === permanent)
  const kinds = groupBy(ofKind.length > 0 ? ofKind : named, (row) => row.parts.slice(0, 2).join(' '))
  const total = (group: ErrorRow[]): number => sumOf(group, (row) => row.count)
  const [commonest] = [...kinds.values()].sort((a, b) => total(b) - total(a))
  return commonest?.[0] ? errorLine(commonest[0].parts) : null
}
