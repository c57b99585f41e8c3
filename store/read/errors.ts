import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { groupBy, sumOf } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { edgeKey, type Series, seriesKey } from '../../model/series.ts'
import { clip, errorText } from '../../model/words.ts'
import type { Database } from '../database.ts'
import { edgeCondition, SERIES_COLUMNS } from '../series.ts'
import { second, sql } from '../sql.ts'
import { startsInAny } from './attempts.ts'
import { ROW_BUDGET, type Sample, slicesOf, storedRows } from './sample.ts'

/** An attempt's error, in one column. */
export const ERROR_PARTS = sql`(status_code, toString(error_type), error_message)`
export type ErrorParts = [statusCode: number, errorType: string, errorMessage: string]

export function errorLine([statusCode, errorType, errorMessage]: ErrorParts): string | null {
  return clip(errorText({ statusCode, errorType, errorMessage }).replace(/\s+/g, ' '), 300) || null
}

interface ErrorRow extends Series {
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
  places: readonly Series[],
  range: Range,
): Promise<Map<string, ErrorRow[]>> {
  const found = new Map<string, ErrorRow[]>()
  let unheard = places
  const read = async ({ ranges, share }: Sample, enough: number): Promise<void> => {
    const byEdge = groupBy(await readErrors(db, unheard, ranges), edgeKey)
    unheard = unheard.filter((place) => {
      const own = (byEdge.get(edgeKey(place)) ?? []).filter(
        (row) => (place.operation ?? row.operation) === row.operation,
      )
      if (own.length > 0)
        found.set(
          seriesKey(place),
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
async function worstBuckets(db: Database, places: readonly Series[], { from, to }: Range): Promise<Range[]> {
  const rows = await db.query<{ start: number }>(sql`
    SELECT DISTINCT toUInt32(argMax(bucket, attempts - successes)) * 1000 AS start FROM rollup_10s
    WHERE bucket > ${second(from - BUCKET_MS)} AND bucket < ${second(to + 999)} AND attempts > successes AND ${edgeCondition(places)}
    GROUP BY ${SERIES_COLUMNS}`)
  return rows.map(({ start }) => ({ from: Math.max(start, from), to: Math.min(start + BUCKET_MS, to) }))
}

function readErrors(db: Database, places: readonly Series[], ranges: readonly Range[]): Promise<ErrorRow[]> {
  return db.query<ErrorRow>(sql`
    SELECT environment, service, dependency, operation, error_class = 'permanent' AS permanent,
      sum(weight) AS count, argMax(${ERROR_PARTS}, folded = 0) AS parts
    FROM attempts
    WHERE ${startsInAny(ranges)} AND ${edgeCondition(places)} AND outcome != 'success' AND stop_reason != 'aborted'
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
