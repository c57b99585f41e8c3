import type { Link } from '../../model/call-graph.ts'
import { groupBy } from '../../model/lists.ts'
import { edgeKey, edgeOf, type Series } from '../../model/series.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { sql } from '../sql.ts'
import { startsInAny } from './attempts.ts'
import { sampleOf } from './sample.ts'

/** Found from a sample of each edge's failed or retried attempts, so the work is bounded in a storm. */
export async function readLinks(db: Database, from: number, to: number): Promise<Link[]> {
  const { ranges, share } = await sampleOf(db, [{ from, to }])
  const inners = await db.query<Series & { parents: string[] }>(sql`
    SELECT environment, service, dependency, groupArraySample(100, 1)(parent_sequence_id) AS parents
    FROM attempts
    WHERE ${startsInAny(ranges)} AND (outcome != 'success' OR attempt > 1) AND parent_sequence_id != ''
    GROUP BY environment, service, dependency
    ORDER BY count() DESC LIMIT 300`)
  if (inners.length === 0) return []

  // An enclosing attempt starts before the calls inside it.
  const leadMs = (MINUTE_MS * share) / ranges.length
  const earlier = ranges.map((range) => ({ ...range, from: range.from - leadMs }))
  const outers = await db.query<Series & { id: string }>(sql`
    SELECT DISTINCT environment, service, dependency, sequence_id AS id
    FROM attempts
    WHERE ${startsInAny(earlier)} AND sequence_id IN ${[...new Set(inners.flatMap(({ parents }) => parents))]}`)
  const byId = groupBy(outers, ({ id }) => id)
  return inners.flatMap((inner) => {
    const callers = new Map(inner.parents.flatMap((id) => byId.get(id) ?? []).map((outer) => [edgeKey(outer), outer]))
    callers.delete(edgeKey(inner))
    return [...callers.values()].map((outer) => ({ outer: edgeOf(outer), inner: edgeOf(inner) }))
  })
}
