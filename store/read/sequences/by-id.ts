import type { Range } from '../../../model/range.ts'
import { isRandomId } from '../../../model/sequence-id.ts'
import type { Store } from '../../index.ts'
import { attemptCondition } from '../../series.ts'
import { and, or, type Sql, sql, startsWithin } from '../../sql.ts'
import { MAX_ID_LENGTH } from '../../write/attempt.ts'
import { secondsWithIds, startsInSeconds } from '../id-index.ts'
import { type Page, type PageQuery, readPage } from './page.ts'
import { inSequences } from './rows.ts'

/** The calls with this correlation, trace or sequence ID, and those nested under them. */
export async function readCallsById(
  store: Store,
  text: string,
  range: Range | undefined,
  query: PageQuery,
): Promise<Page> {
  const id = text.slice(0, MAX_ID_LENGTH)
  const traceIds = traceIdsOf(id)
  await store.intake.flush([id, ...traceIds.map((bytes) => bytes.toString('hex'))])
  const seconds = await secondsWithIds(store.reads, [id, ...traceIds])
  if (seconds.length === 0) return { entries: [], nextCursor: null, truncated: false }

  const scope = startsInSeconds(seconds)
  const narrowed = [attemptCondition(query.filter ?? {}), ...(range ? [startsWithin(range)] : [])]
  const read = (match: Sql): Promise<Page> =>
    readPage(store, { ...query, hit: and([match, ...narrowed]), scope, byId: true })
  const correlated = or([sql`own_correlation_id = ${id}`, ...traceIds.map((bytes) => sql`trace_id = ${bytes}`)])
  if (isRandomId(id)) return read(or([correlated, inSequences([id])]))

  // Order 2 has nothing to do with the call that some process numbered 2.
  const page = await read(correlated)
  if (page.entries.length > 0) return page
  const taken = await store.reads.query(sql`SELECT 1 FROM attempts WHERE ${scope} AND ${correlated} LIMIT 1`)
  return taken.length > 0 ? page : read(inSequences([id]))
}

/** Datadog's logs give a trace ID of 64 bits in decimal. */
function traceIdsOf(id: string): Buffer[] {
  const hex = /^\d{12,20}$/.test(id) ? BigInt(id).toString(16).padStart(32, '0') : id
  return /^[\da-f]{32}$/i.test(hex) ? [Buffer.from(hex, 'hex')] : []
}
