import type { ErrorClass, Outcome } from '@retrylens/sdk/attributes'
import { InvalidInputError } from '../../../model/errors.ts'
import { groupBy } from '../../../model/lists.ts'
import type { AttemptFilter } from '../../../model/series.ts'
import type { Store } from '../../index.ts'
import { and, microsecond, raw, type Sql, sql } from '../../sql.ts'
import { isChildOf } from './calls.ts'
import { gatherCalls } from './gather.ts'
import { type CallRows, type Hit, readHits, readRows } from './rows.ts'

export interface PageQuery {
  filter?: AttemptFilter | undefined
  /** The last attempt's. */
  outcome?: Outcome | undefined
  /** Any attempt's. */
  errorClass?: ErrorClass | undefined
  order: 'oldest' | 'newest'
  limit: number
  /** The page begins after this position. */
  cursor?: string | undefined
}

export interface Search extends PageQuery {
  /** The attempts that bring their call into the answer. */
  hit: Sql
  /** A condition that only narrows the scan. */
  scope: Sql
  /** A look-up has few hits, which may be first-try successes, and brings their nested calls. */
  byId: boolean
}

export interface Entry {
  /** That of the call's first hit, so a call is on exactly one page however its attempts are spread. */
  position: string
  call: CallRows
  /** The calls inside it, at any depth, that have no entry of their own. */
  nested: CallRows[]
}

/** Whole calls, each attempt once and in its latest form. Summaries are in no call. */
export interface Page {
  entries: Entry[]
  /** Null on the last page. */
  nextCursor: string | null
  /** These calls have more attempts than are read at once. */
  truncated: boolean
}

/** When few calls pass the filters, a page ends early instead of scanning on. */
const MAX_CHUNKS = 8
/** For a granule or two, starting threads and reading columns in two passes cost more than they save. */
const POINT_READ = sql`SETTINGS max_threads = 1, query_plan_optimize_lazy_materialization = 0`
const POSITION = /^(\d{16})([\da-f]{16})([\da-f]{32})$/

export async function readPage(store: Store, search: Search): Promise<Page> {
  const { limit, hit, order } = search
  const chunkSize = limit * 3 + 20
  const direction = raw(order === 'newest' ? 'DESC' : 'ASC')
  const ending = sql`ORDER BY start_time ${direction}, span_id ${direction}, trace_id ${direction} LIMIT ${chunkSize}`
  const entries: Entry[] = []
  let cursor = search.cursor || undefined
  let truncated = false

  for (let chunk = 0; chunk < MAX_CHUNKS && entries.length < limit && !truncated; chunk++) {
    const where = and([search.scope, hit, after(cursor, order)])
    const hits = await (search.byId
      ? readRows(store.reads, sql`1`, where, sql`${ending} ${POINT_READ}`)
      : readHits(store.reads, where, ending))
    const taken = firstCalls(hits, chunk === 0 ? limit : chunkSize)
    const gathered = await gatherCalls(store, taken, hit, search.byId)
    const byFirstHit = new Map(gathered.calls.map((call) => [firstHitOf(call), call]))
    const others = gathered.calls.filter((call) => firstHitOf(call) === undefined)
    const children = groupBy(search.byId ? others : [], ([first]) => first.parent_sequence_id)
    truncated = gathered.truncated

    for (const { position } of taken) {
      if (position === cursor) continue
      const call = byFirstHit.get(position)
      if (call && passes(call, search)) {
        if (entries.length === limit) return { entries, nextCursor: cursor ?? null, truncated }
        entries.push({ position, call, nested: takeNested(call, children) })
      }
      cursor = position
    }
    if (hits.length < chunkSize && taken.length === hits.length) return { entries, nextCursor: null, truncated }
  }
  return { entries, nextCursor: cursor ?? null, truncated }
}

/** The leading hits that belong to no more than `count` calls. Reading a call whole is the costly step. */
function firstCalls(hits: Hit[], count: number): Hit[] {
  const ids = new Set<string>()
  const end = hits.findIndex((row) => ids.add(row.sequence_id).size > count)
  return end < 0 ? hits : hits.slice(0, end)
}

function firstHitOf(call: CallRows): string | undefined {
  return call.flatMap((row) => (row.hit ? [row.position] : [])).sort()[0]
}

/** The epoch microsecond of a cursor. */
export function timeOfCursor(cursor: string): number {
  const start = POSITION.exec(cursor)?.[1]
  if (!start) throw new InvalidInputError("cursor must be an earlier page's nextCursor.", 'cursor')
  return Number(start)
}

function after(cursor: string | undefined, order: Search['order']): Sql {
  if (cursor === undefined) return sql`1`
  const time = microsecond(timeOfCursor(cursor))
  const beyond = raw(order === 'newest' ? '<' : '>')
  return sql`start_time ${beyond}= ${time}
    AND (start_time != ${time} OR lower(hex(span_id) || hex(trace_id)) ${beyond} ${cursor.slice(16)})`
}

function passes(call: CallRows, { outcome, errorClass }: Search): boolean {
  if (errorClass && !call.some((row) => row.error_class === errorClass)) return false
  return !outcome || call.at(-1)?.outcome === outcome
}

function takeNested(parent: CallRows, children: Map<string, CallRows[]>): CallRows[] {
  const id = parent[0].sequence_id
  const own = groupBy(children.get(id) ?? [], (child) => isChildOf(child, parent))
  children.set(id, own.get(false) ?? [])
  return (own.get(true) ?? []).flatMap((child) => [child, ...takeNested(child, children)])
}
