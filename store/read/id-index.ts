import type { Database } from '../database.ts'
import { or, type Sql, sql } from '../sql.ts'

/** Text, or a trace ID's bytes. */
export type Id = string | Buffer

const FEW = 20
const MAX_UNGROUPED = 500
/** An ID that is this common is found soon enough by reading on from its first second. */
const MAX_LISTED = 10_000

/**
 * The epoch seconds in which any of the IDs may occur, some perhaps twice. The index has trace IDs, correlation IDs, parent
 * sequence IDs, and the IDs of sequences with a failure.
 */
export async function secondsWithIds(db: Database, ids: readonly Id[]): Promise<number[]> {
  const hashOf = (id: Id | Sql): Sql => sql`greatest(toUInt32(cityHash64(${id})), 1)`
  // A subquery has a fixed cost, and a list one for each item.
  const isWanted =
    ids.length <= FEW
      ? or(ids.map((id) => sql`id_hash = ${hashOf(id)}`))
      : sql`id_hash IN (SELECT ${hashOf(sql`arrayJoin(${ids})`)})`
  const source = sql`FROM attempt_index PREWHERE ${isWanted}`
  // Aggregating takes longer to plan, so it is kept for when there are many entries.
  if (ids.length <= FEW) {
    const rows = await db.query<{ time: number }>(
      sql`SELECT toUInt32(second) AS time ${source} LIMIT ${MAX_UNGROUPED} SETTINGS max_threads = 1`,
    )
    if (rows.length < MAX_UNGROUPED) return rows.map(({ time }) => time)
  }
  const [found] = await db.query<{ times: number[] }>(sql`SELECT groupUniqArray(toUInt32(second)) AS times ${source}`)
  return found?.times ?? []
}

/** A condition on `attempts`: those that start in any of these epoch seconds. */
export function startsInSeconds(seconds: readonly number[]): Sql {
  const sorted = [...new Set(seconds)].sort((a, b) => a - b)
  const between = (first = 0, last = first): Sql =>
    sql`(start_time >= ${asText(first)} AND start_time < ${asText(last + 1)})`
  if (sorted.length <= FEW) return or(sorted.map((time) => between(time)))
  const all = between(sorted[0], sorted.at(-1))
  return sorted.length > MAX_LISTED ? all : sql`${all} AND toDateTime(start_time, 'UTC') IN ${sorted}`
}

/** As text, a time is read in the column's own type, which is planned faster than a function that makes it. */
function asText(epochSeconds: number): string {
  return new Date(epochSeconds * 1000).toISOString().slice(0, 19).replace('T', ' ')
}
