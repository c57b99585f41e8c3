import type { ErrorClass, Outcome } from '@retrylens/sdk/attributes'
import { InvalidInputError } from '../../model/errors.ts'
import type { SeriesFilter } from '../../model/series.ts'
import type { Store } from '../../store/index.ts'
import { and, microsecond, raw, type Sql, sql } from '../../store/sql.ts'
import { type Calls, gatherCalls } from './gather.ts'
import { type AttemptRow, callOf, type Hit, readHits, readRows, toSequence } from './rows.ts'
import type { Sequence, Sequences } from './schema.ts'

export interface PageOptions {
  filter?: SeriesFilter | undefined
  outcome?: Outcome | undefined
  errorClass?: ErrorClass | undefined
  order?: 'oldest' | 'newest' | undefined
  limit?: number | undefined
  cursor?: string | undefined
}

export interface Search extends PageOptions {
  /** The attempts that bring their sequence into the answer. */
  hit: Sql
  /** A condition on time that only narrows the scan. */
  scope: Sql
  /** A look-up has few hits, which may be first-try successes, and brings their nested calls. */
  byId: boolean
}

/** When few sequences pass the filters, a page ends early instead of scanning on. */
const MAX_CHUNKS = 8
/** For a granule or two, starting threads and reading columns in two passes cost more than they save. */
const POINT_READ = sql`SETTINGS max_threads = 1, query_plan_optimize_lazy_materialization = 0`
const POSITION = /^(\d{16})([\da-f]{16})([\da-f]{32})$/

/** A sequence stands in the order at its first hit, so it is on exactly one page however its attempts are spread. */
export async function readPage(store: Store, search: Search): Promise<Sequences> {
  const { limit = 100, hit, order } = search
  const chunkSize = limit * 3 + 20
  const direction = raw(order === 'newest' ? 'DESC' : 'ASC')
  const ending = sql`ORDER BY start_time ${direction}, span_id ${direction}, trace_id ${direction} LIMIT ${chunkSize}`
  const sequences: Sequence[] = []
  let cursor = search.cursor || undefined
  let matched = 0
  let truncated = false

  for (let chunk = 0; chunk < MAX_CHUNKS && matched < limit && !truncated; chunk++) {
    const where = and([search.scope, hit, after(cursor, order)])
    const hits = await (search.byId
      ? readRows(store.reads, sql`1`, where, sql`${ending} ${POINT_READ}`)
      : readHits(store.reads, where, ending))
    const taken = firstCalls(hits, chunk === 0 ? limit : chunkSize)
    const calls = await gatherCalls(store, taken, hit, search.byId)
    const children = search.byId ? childrenByParent(calls) : undefined
    truncated = calls.truncated

    for (const row of taken) {
      if (row.position === cursor) continue
      const attempts = calls.attempts.get(callOf(row))
      const isFirstHit = attempts?.every((other) => !other.hit || other.position >= row.position)
      if (attempts && isFirstHit && passes(attempts, search)) {
        if (matched === limit) return { sequences: inOrder(sequences, order), nextCursor: cursor ?? null, truncated }
        matched++
        sequences.push(toSequence(attempts), ...(children ? takeNested(row.sequence_id, children) : []))
      }
      cursor = row.position
    }
    const isLast = hits.length < chunkSize && taken.length === hits.length
    if (isLast) return { sequences: inOrder(sequences, order), nextCursor: null, truncated }
  }
  return { sequences: inOrder(sequences, order), nextCursor: cursor ?? null, truncated }
}

/** The leading hits that belong to no more than `count` calls. Reading a call whole is the costly step. */
function firstCalls(hits: Hit[], count: number): Hit[] {
  const calls = new Set<string>()
  const end = hits.findIndex((row) => calls.add(callOf(row)).size > count)
  return end < 0 ? hits : hits.slice(0, end)
}

function after(cursor: string | undefined, order: Search['order']): Sql {
  if (cursor === undefined) return sql`1`
  const [, start, span = '', trace = ''] = POSITION.exec(cursor) ?? []
  if (!start) throw new InvalidInputError("cursor must be an earlier page's nextCursor.", 'cursor')
  const time = microsecond(BigInt(start))
  const beyond = raw(order === 'newest' ? '<' : '>')
  return sql`start_time ${beyond}= ${time}
    AND (start_time != ${time} OR lower(hex(span_id) || hex(trace_id)) ${beyond} ${span + trace})`
}

function passes(attempts: AttemptRow[], { outcome, errorClass }: Search): boolean {
  if (errorClass && !attempts.some((row) => row.error_class === errorClass)) return false
  return !outcome || toSequence(attempts).outcome === outcome
}

/** Leaves out the calls that have a hit of their own: those have their own place in the order. */
function childrenByParent(calls: Calls): Map<string, AttemptRow[][]> {
  const children = new Map<string, AttemptRow[][]>()
  for (const attempts of calls.attempts.values()) {
    const parent = attempts[0]?.parent_sequence_id
    if (!parent || attempts.some((row) => row.hit)) continue
    const siblings = children.get(parent) ?? []
    siblings.push(attempts)
    children.set(parent, siblings)
  }
  return children
}

function takeNested(parent: string, children: Map<string, AttemptRow[][]>): Sequence[] {
  const nested = (children.get(parent) ?? []).map(toSequence)
  children.delete(parent)
  return nested.flatMap((sequence) => [sequence, ...takeNested(sequence.id, children)])
}

/** The sort is stable, so sequences that start in the same millisecond keep their finer order. */
function inOrder(sequences: Sequence[], order: Search['order']): Sequence[] {
  const sign = order === 'newest' ? -1 : 1
  return sequences.sort((a, b) => sign * (Date.parse(a.startTime) - Date.parse(b.startTime)))
}
