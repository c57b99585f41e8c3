import type { Link } from '../../model/call-graph.ts'
import { distinct, groupBy } from '../../model/lists.ts'
import { type Extent, nestCalls } from '../../model/nesting.ts'
import type { Range } from '../../model/range.ts'
import { edgeKey, edgeOf, type Series } from '../../model/series.ts'
import type { Targets } from '../../model/targets.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { EDGE_COLUMNS, edgeCondition } from '../series.ts'
import { type Sql, sql, startsWithin } from '../sql.ts'
import { FAILED_OR_RETRY } from './calls.ts'

const TROUBLED = sql`folded = 0 AND ${FAILED_OR_RETRY}`
/** The IDs that are followed: so many of each edge, drawn evenly from its attempts, on so many edges. */
const IDS_PER_EDGE = 30
const MAX_EDGES = 1000

/**
 * How the edges lie beneath one another: the service that answers each, and the nesting that the range's failed and
 * retried attempts show. Every edge is heard, however quiet it is beside the others.
 */
export async function readLinks(db: Database, range: Range, targets: Targets): Promise<Link[]> {
  const doubtful = targets.edges.filter((edge) => targets.of(edge) === null && targets.claimant(edge) !== null)
  const [recorded, confirmed] = await Promise.all([
    linksByParent(db, range),
    linksByRequestId(db, range, doubtful, targets),
  ])
  const matched = targets.edges.flatMap((edge) => {
    const target = targets.of(edge)
    return target === null ? [] : { outer: edgeOf(edge), target }
  })
  return [...matched, ...confirmed, ...recorded]
}

async function linksByParent(db: Database, range: Range): Promise<Link[]> {
  const inners = await db.query<Series & { parents: [id: string, trace: string][] }>(sql`
    SELECT ${EDGE_COLUMNS},
      arrayMap(one -> (one.1, hex(one.2)), groupArraySample(${IDS_PER_EDGE}, 1)((parent_sequence_id, trace_id))) AS parents
    FROM attempts WHERE ${startsWithin(range)} AND ${TROUBLED} AND parent_sequence_id != ''
    GROUP BY ${EDGE_COLUMNS} ORDER BY count() DESC LIMIT ${MAX_EDGES}`)
  if (inners.length === 0) return []

  // An enclosing attempt starts before the calls inside it.
  const outers = await db.query<Series & { id: string; trace: string }>(sql`
    SELECT DISTINCT ${EDGE_COLUMNS}, sequence_id AS id, hex(trace_id) AS trace
    FROM attempts WHERE ${startsWithin({ ...range, from: range.from - MINUTE_MS })}
      AND sequence_id IN ${distinct(inners.flatMap(({ parents }) => parents.map(([id]) => id)))}`)
  const byId = groupBy(outers, ({ id }) => id)
  return inners.flatMap((inner) => {
    const callers = inner.parents.flatMap(([id, trace]) => {
      // Sequence IDs may be counters, which several services use at once.
      const named = byId.get(id) ?? []
      return distinct(named.map(edgeKey)).length > 1 ? named.filter((outer) => outer.trace === trace) : named
    })
    const edges = new Map(callers.map((outer) => [edgeKey(outer), edgeOf(outer)]))
    edges.delete(edgeKey(inner))
    return [...edges.values()].map((outer) => ({ outer, inner: edgeOf(inner) }))
  })
}

/** A host that a service merely claims is its own once its calls are seen inside calls to that host. */
async function linksByRequestId(
  db: Database,
  range: Range,
  doubtful: readonly Omit<Series, 'operation'>[],
  targets: Targets,
): Promise<Link[]> {
  if (doubtful.length === 0) return []
  const outers = await sampleAttempts(db, sql`${startsWithin(range)} AND ${TROUBLED} AND ${edgeCondition(doubtful)}`)
  if (outers.length === 0) return []
  const inners = await sampleAttempts(
    db,
    sql`${startsWithin({ ...range, to: range.to + MINUTE_MS })} AND folded = 0
      AND service IN ${distinct(outers.map((outer) => targets.claimant(outer) ?? ''))}
      AND correlation_id IN ${distinct(outers.map(({ id }) => id))}`,
  )
  const timedOf = (one: Sampled) => ({ ...one, requestIds: [one.id], hasParent: false, attempts: [one] })
  const pairs = [...nestCalls([...outers, ...inners], timedOf, targets)]
  return [
    ...new Map(
      pairs.map(([inner, outer]) => [edgeKey(outer), { outer: edgeOf(outer), target: inner.service }]),
    ).values(),
  ]
}

type Sampled = Series & Extent & { id: string }

function sampleAttempts(db: Database, where: Sql): Promise<Sampled[]> {
  return db.query<Sampled>(sql`
    SELECT ${EDGE_COLUMNS}, one.1 AS id, one.2 / 1000 AS start, (one.2 + one.3) / 1000 AS end
    FROM (
      SELECT ${EDGE_COLUMNS},
        groupArraySample(${IDS_PER_EDGE}, 1)((correlation_id, toUnixTimestamp64Micro(start_time), duration_us)) AS drawn
      FROM attempts WHERE ${where} GROUP BY ${EDGE_COLUMNS} ORDER BY count() DESC LIMIT ${MAX_EDGES}
    ) ARRAY JOIN drawn AS one`)
}
