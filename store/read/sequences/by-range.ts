import type { Range } from '../../../model/range.ts'
import { MINUTE_MS } from '../../../model/time.ts'
import type { Store } from '../../index.ts'
import { attemptCondition } from '../../series.ts'
import { and, instant, type Sql, sql, startsWithin } from '../../sql.ts'
import { storeAcknowledged } from '../attempts.ts'
import { FAILED_OR_RETRY } from '../calls.ts'
import { type Entry, type Page, type PageQuery, readPage, timeOfCursor } from './page.ts'

/** The page's query gives the name `sequence_id` to the bare column. */
const CALL = sql`cityHash64(if(own_sequence_id = '', lower(hex(span_id)), own_sequence_id), service)`
const FIRST_WINDOW_MS = 5 * MINUTE_MS
const WINDOW_GROWTH = 8

/** The calls that were retried or failed in the range, in the order of their first attempt in it. */
export async function readCallsInRange(store: Store, range: Range, query: PageQuery): Promise<Page> {
  await storeAcknowledged(store)
  const hit = and([startsWithin(range), attemptCondition(query.filter ?? {}), FAILED_OR_RETRY])
  if (!query.outcome && !query.errorClass) return readPage(store, { ...query, hit, scope: sql`1`, byId: false })

  // Choosing by outcome or class means grouping attempts into calls, so the newest are tried before the whole range.
  const entries: Entry[] = []
  let to = query.cursor && query.order === 'newest' ? Math.ceil(timeOfCursor(query.cursor) / 1000) + 1 : range.to
  for (let windowMs = query.order === 'newest' ? FIRST_WINDOW_MS : Infinity; ; windowMs *= WINDOW_GROWTH) {
    const from = Math.max(range.from, to - windowMs)
    const scope = and([
      startsWithin({ from, to }),
      inMatchingCall(sql`${hit} AND start_time >= ${instant(from)}`, query),
    ])
    const page = await readPage(store, { ...query, limit: query.limit - entries.length, hit, scope, byId: false })
    entries.push(...page.entries)
    if (page.nextCursor !== null || page.truncated || from === range.from) return { ...page, entries }
    if (entries.length === query.limit) return { ...page, entries, nextCursor: entries.at(-1)?.position ?? null }
    to = from
  }
}

/** It may let a few calls too many through, which the page drops once it has them whole. */
function inMatchingCall(where: Sql, { outcome, errorClass }: PageQuery): Sql {
  const lastOutcome = sql`argMax(outcome, (start_time, attempt, outcome != 'failure'))`
  // Calls that share a counter as their ID are grouped here, so an ending counts wherever it stands among them.
  const ends = outcome === 'success' || outcome === 'gave_up' ? sql`max(outcome = ${outcome})` : undefined
  const having = and([
    ...(outcome ? [ends ?? sql`${lastOutcome} = ${outcome}`] : []),
    ...(errorClass ? [sql`max(error_class = ${errorClass})`] : []),
  ])
  return sql`${CALL} GLOBAL IN (
    SELECT ${CALL} AS call FROM attempts WHERE folded = 0 AND ${where} GROUP BY call HAVING ${having})`
}
