import { distinct, groupBy } from '../../../model/lists.ts'
import { CLOCK_SKEW_MS, nestCalls } from '../../../model/nesting.ts'
import { type OperationSeries, seriesKey } from '../../../model/series.ts'
import type { Targets } from '../../../model/targets.ts'
import type { Database } from '../../../store/database.ts'
import { intoCalls } from '../../../store/read/calls.ts'
import { SERIES_COLUMNS } from '../../../store/series.ts'
import { or, type Sql, sql } from '../../../store/sql.ts'
import type { Lead } from './leads.ts'

/** One call, with those that ran inside its attempts. Times are epoch milliseconds. */
export interface CallNode extends OperationSeries {
  id: string
  parent: string
  correlation: string
  trace: string
  library: string
  libraryVersion: string
  inferred: boolean
  /** Whether the review's filters match it. */
  isAsked: boolean
  /** Whether its series has further calls under the same ID, which were not read. */
  isCrowded: boolean
  attempts: number
  failed: boolean
  starts: number[]
  ends: number[]
  children: CallNode[]
}

export const MAX_DEPTH = 16
const LEADS_PER_QUERY = 5000
const CALLS_PER_QUERY = 150_000

export interface RelatedQuery {
  attempts: Sql
  isAsked: Sql
  /** A batch job may give one ID to millions of calls. Of each series, the first so many are read. */
  callsPerId: number
}

/** The calls that these leads name, with the calls around and inside them. */
export async function readRelatedCalls(db: Database, query: RelatedQuery, leads: Lead[]): Promise<CallNode[]> {
  const found = new Map<string, CallNode>()
  const asked = new Set<string>()
  let wanted: Pick<Lead, 'kind' | 'id'>[] = leads
  for (let depth = 0; depth < MAX_DEPTH && wanted.length > 0; depth++) {
    const unasked = wanted.filter(({ kind, id }) => !asked.has(kind + id) && asked.add(kind + id))
    wanted = []
    for (let at = 0; at < unasked.length; at += LEADS_PER_QUERY) {
      for (const call of await readNodes(db, query, unasked.slice(at, at + LEADS_PER_QUERY))) {
        const key = JSON.stringify([seriesKey(call), call.id, call.trace, call.ends.at(-1)])
        if (call.starts.length > (found.get(key)?.starts.length ?? 0)) found.set(key, call)
        if (call.parent) wanted.push({ kind: 'parent', id: call.parent })
        if (call.failed) wanted.push({ kind: 'parent', id: call.id })
      }
    }
  }
  return [...found.values()]
}

async function readNodes(db: Database, query: RelatedQuery, ids: Pick<Lead, 'kind' | 'id'>[]): Promise<CallNode[]> {
  const { attempts, isAsked, callsPerId } = query
  const anyOf = (kind: Lead['kind'], columns: Sql[]): Sql[] => {
    const values = distinct(ids.filter((lead) => lead.kind === kind).map(({ id }) => id))
    return values.length === 0 ? [] : columns.map((column) => sql`${column} IN (SELECT arrayJoin(${values}))`)
  }
  const named = or([
    ...anyOf('parent', [sql`sequence_id`, sql`parent_sequence_id`]),
    ...anyOf('request', [sql`own_correlation_id`, sql`lower(hex(trace_id))`]),
  ])
  const crowd = sql`cityHash64(${SERIES_COLUMNS}, correlation_id,
    multiIf(${or(anyOf('parent', [sql`sequence_id`]))}, sequence_id,
      ${or(anyOf('parent', [sql`parent_sequence_id`]))}, parent_sequence_id, ''))`
  const calls = await db.query<CallNode>(sql`
    SELECT ${SERIES_COLUMNS}, sequence_id AS id, parent_sequence_id AS parent, correlation_id AS correlation,
      lower(hex(trace_id)) AS trace, library, library_version AS libraryVersion, toBool(inferred) AS inferred,
      toBool(${isAsked}) AS isAsked, steps[-1].attempt AS attempts, toBool(ending != 'success') AS failed,
      arrayMap(time -> time / 1000, steps.start_us) AS starts, arrayMap(time -> time / 1000, steps.end_us) AS ends,
      emptyArrayUInt8() AS children, toBool(count() OVER (PARTITION BY ${crowd}) > ${callsPerId}) AS isCrowded
    FROM ${intoCalls(sql`(SELECT * FROM ${attempts} WHERE ${named})`)}
    ORDER BY starts[1], id LIMIT ${callsPerId} BY ${crowd} LIMIT ${CALLS_PER_QUERY}`)
  if (calls.length < CALLS_PER_QUERY) return calls
  if (ids.length === 1) return calls.map((call) => ({ ...call, isCrowded: true }))
  // One series' large trees must not crowd out another's.
  const half = ids.length >> 1
  const first = await readNodes(db, query, ids.slice(0, half))
  return first.concat(await readNodes(db, query, ids.slice(half)))
}

/** Fills in `children`, and gives the outermost calls. Each call has one parent, so a circle has no root. */
export function intoTrees(calls: readonly CallNode[], targets: Targets): CallNode[] {
  const byId = groupBy(calls, ({ id }) => id)
  const byRequest = nestCalls(
    calls,
    (call) => ({
      ...call,
      requestIds: [call.correlation, call.trace],
      hasParent: call.parent !== '',
      attempts: call.starts.map((start, index) => ({ start, end: call.ends[index] ?? start })),
    }),
    targets,
  )
  return calls.filter((call) => {
    const parent = call.parent ? namedParent(call, byId.get(call.parent) ?? []) : byRequest.get(call)
    parent?.children.push(call)
    return parent === undefined
  })
}

/** Sequence IDs need not be unique, so the parent is one in the same trace or, failing that, running at the time. */
function namedParent(child: CallNode, namesakes: readonly CallNode[]): CallNode | undefined {
  const [began = 0] = child.starts
  const others = namesakes.filter((call) => call !== child)
  const running = others.filter(
    ({ starts, ends }) => began >= (starts[0] ?? 0) - CLOCK_SKEW_MS && began <= (ends.at(-1) ?? 0) + CLOCK_SKEW_MS,
  )
  const inTrace = (call: CallNode): boolean => call.trace === child.trace
  return running.find(inTrace) ?? others.find(inTrace) ?? (running.length === 1 ? running[0] : undefined)
}
