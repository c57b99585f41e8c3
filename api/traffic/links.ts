import type { Database } from '../../store/database.ts'
import { MINUTE_MS } from '../../store/rollup/tiers.ts'
import { sql } from '../../store/sql.ts'
import { groupBy } from '../shared/lists.ts'
import { hopKey, hopOf, type Place } from './place.ts'
import { sampleOf, startsInAny } from './sample.ts'

/** Calls of `inner` were made inside calls of `outer`. */
export interface Link {
  outer: Place
  inner: Place
}

/** Found from a sample of each hop's failed or retried attempts, so the work is bounded in a storm. */
export async function readLinks(db: Database, from: number, to: number): Promise<Link[]> {
  const { ranges, share } = await sampleOf(db, [{ from, to }])
  const inners = await db.query<Place & { parents: string[] }>(sql`
    SELECT environment, service, dependency, groupArraySample(100, 1)(parent_sequence_id) AS parents
    FROM attempts
    WHERE ${startsInAny(ranges)} AND (outcome != 'success' OR attempt > 1) AND parent_sequence_id != ''
    GROUP BY environment, service, dependency
    ORDER BY count() DESC LIMIT 300`)
  if (inners.length === 0) return []

  // An enclosing attempt starts before the calls inside it.
  const leadMs = (MINUTE_MS * share) / ranges.length
  const earlier = ranges.map((range) => ({ ...range, from: range.from - leadMs }))
  const outers = await db.query<Place & { id: string }>(sql`
    SELECT DISTINCT environment, service, dependency, sequence_id AS id
    FROM attempts
    WHERE ${startsInAny(earlier)} AND sequence_id IN ${[...new Set(inners.flatMap(({ parents }) => parents))]}`)
  const byId = groupBy(outers, ({ id }) => id)
  return inners.flatMap((inner) => {
    const callers = new Map(inner.parents.flatMap((id) => byId.get(id) ?? []).map((outer) => [hopKey(outer), outer]))
    callers.delete(hopKey(inner))
    return [...callers.values()].map((outer) => ({ outer: hopOf(outer), inner: hopOf(inner) }))
  })
}

/** Which hops lie beneath which: by recorded nesting, and where a dependency has the name of a calling service. */
export class CallGraph {
  readonly #linked: Map<string, Link[]>
  readonly #byService: Map<string, Place[]>

  constructor(links: readonly Link[], hops: readonly Place[]) {
    const distinct = new Map(hops.map((hop) => [hopKey(hop), hopOf(hop)]))
    this.#linked = groupBy(links, ({ outer }) => hopKey(outer))
    this.#byService = groupBy(distinct.values(), ({ environment, service }) => JSON.stringify([environment, service]))
  }

  /** The keys of all hops that are called inside this one, at any depth. */
  beneath(top: Place): Set<string> {
    const found = new Map([[hopKey(top), top]])
    for (const [key, hop] of found) {
      const named = this.#byService.get(JSON.stringify([hop.environment, hop.dependency])) ?? []
      for (const inner of [...(this.#linked.get(key) ?? []).map((link) => link.inner), ...named]) {
        if (inner.environment === top.environment) found.set(hopKey(inner), inner)
      }
    }
    found.delete(hopKey(top))
    return new Set(found.keys())
  }
}
