import type { Database } from '../../store/database.ts'
import { sql } from '../../store/sql.ts'
import type { Range } from '../params.ts'
import { groupBy, sumOf } from '../shared/lists.ts'
import { clip, errorText } from '../shared/words.ts'
import { hopCondition, hopKey, type Place } from './place.ts'
import { sampleOf, startsInAny } from './sample.ts'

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

/** Each hop's errors in the range, commonest first. Resent spans may count twice, which a ranking can bear. */
export async function commonErrors(db: Database, places: readonly Place[], range: Range): Promise<ErrorRow[]> {
  const { ranges, share } = await sampleOf(db, [range])
  const sampled = await readErrors(db, places, ranges)
  const heard = new Set(sampled.map(hopKey))
  // A quiet hop's few errors can fall between the slices.
  const missed = share < 1 ? places.filter((place) => !heard.has(hopKey(place))) : []
  if (missed.length === 0) return sampled
  const rest = await readErrors(db, missed, [range])
  return [...sampled.map((row) => ({ ...row, count: row.count / share })), ...rest]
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
