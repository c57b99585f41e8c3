import type { Database } from './database.ts'
import { or, type Sql, sql, startsWithin } from './sql.ts'

/** Text, or a trace ID's bytes. */
export type Id = string | Buffer

const FEW = 20
/** An ID that is this common is found soon enough by reading on from its first second. */
const MAX_LISTED = 10_000

/**
 * The epoch seconds in which any of the IDs may occur. The index has trace IDs, correlation IDs, parent
 * sequence IDs, and the IDs of sequences with a failure.
 */
export async function secondsWithIds(db: Database, ids: readonly Id[]): Promise<number[]> {
  const hashOf = (id: Id | Sql): Sql => sql`greatest(toUInt32(cityHash64(${id})), 1)`
  // A subquery has a fixed cost, and a list one for each item.
  const isWanted =
    ids.length <= FEW
      ? or(ids.map((id) => sql`id_hash = ${hashOf(id)}`))
      : sql`id_hash IN (SELECT ${hashOf(sql`arrayJoin(${ids})`)})`
  const [found] = await db.query<{ seconds: number[] }>(sql`
    SELECT groupUniqArray(toUInt32(second)) AS seconds FROM attempt_index PREWHERE ${isWanted} SETTINGS max_threads = 1`)
  return found?.seconds ?? []
}

/** A condition on `attempts`: those that start in any of these epoch seconds. */
export function startsInSeconds(seconds: readonly number[]): Sql {
  const sorted = [...new Set(seconds)].sort((a, b) => a - b)
  const between = (first = 0, last = first): Sql => startsWithin({ from: first * 1000, to: (last + 1) * 1000 })
  if (sorted.length <= FEW) return or(sorted.map((time) => between(time)))
  const all = between(sorted[0], sorted.at(-1))
  return sorted.length > MAX_LISTED ? all : sql`${all} AND toDateTime(start_time, 'UTC') IN ${sorted}`
}
