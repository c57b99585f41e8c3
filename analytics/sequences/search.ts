import { resolveFilter } from '../../model/params.ts'
import { type Range, resolveRange } from '../../model/range.ts'
import type { Store } from '../../store/index.ts'
import { readCallsById } from '../../store/read/sequences/by-id.ts'
import { readCallsInRange } from '../../store/read/sequences/by-range.ts'
import type { Entry, Page, PageQuery } from '../../store/read/sequences/page.ts'
import type { Config } from '../config.ts'
import { withInferredParents } from './nest.ts'
import type { Sequence, Sequences, SequencesQuery } from './schema.ts'
import { totalsOf } from './totals.ts'
import { toSequence } from './view.ts'

type Reader = (query: PageQuery) => Promise<Page>

/** Totals and a link to one call read all of an ID's calls, up to this many. */
const MAX_CALLS_OF_ID = 10_000
const CALLS_AT_ONCE = 1000

/** One page of an ID's sequences or, without an ID, of those that were retried or failed in the range. */
export async function searchSequences(store: Store, asked: SequencesQuery, config: Config): Promise<Sequences> {
  const filter = resolveFilter(asked, config.teams)
  const { outcome, errorClass, order, limit, from, to } = asked
  const query = { filter, outcome, errorClass, order, limit, cursor: asked.cursor }
  // "now" includes the current millisecond.
  const now = Date.now() + 1
  const id = asked.correlationId ?? asked.traceId
  if (id === undefined) {
    const range = resolveRange(asked, now)
    return turnTo((page) => readCallsInRange(store, range, page), query, asked.before)
  }

  const read = idReader(store, id, from || to ? resolveRange({ from: from || '0', to }, now) : undefined)
  const nest = (calls: Sequence[]): Promise<Sequence[]> => withInferredParents(store, config.dependencies, calls)
  if (!asked.totals && asked.call === undefined) {
    const page = await turnTo(read, query, asked.before)
    return { ...page, sequences: await nest(page.sequences) }
  }
  const { entries, complete } = await readAll(read, query)
  const turned = asked.cursor || asked.before
  const start = turned ? 0 : startOfPageWith(asked.call, entries, limit)
  const answer =
    complete && !turned && entries.length <= limit
      ? toSequences({ entries, nextCursor: null, truncated: false }, order)
      : await turnTo(read, { ...query, cursor: asked.cursor || entries[start - 1]?.position }, asked.before)
  const totals =
    asked.totals && entries.length > 0 ? totalsOf(await nest(entries.flatMap(sequencesOf)), complete) : undefined
  return { ...answer, sequences: await nest(answer.sequences), totals }
}

/** An ID copied from a log often brings spaces or quotes along. It is tried as it came first, since any text is an ID. */
function idReader(store: Store, id: string, range: Range | undefined): Reader {
  const bare = id
    .trim()
    .replace(/^["'`“‘](.+)["'`”’][,;]?$/, '$1')
    .trim()
  return async (query) => {
    const page = await readCallsById(store, id, range, query)
    return page.entries.length > 0 || page.nextCursor !== null || bare === id || bare === ''
      ? page
      : readCallsById(store, bare, range, query)
  }
}

/** The page before a cursor is the page after it in the other direction. */
async function turnTo(read: Reader, query: PageQuery, before: string | undefined): Promise<Sequences> {
  const { order, cursor } = query
  if (!before) {
    const page = await read(query)
    return toSequences(page, order, cursor ? (page.entries[0]?.position ?? cursor) : undefined)
  }
  const back = await read({ ...query, order: order === 'newest' ? 'oldest' : 'newest', cursor: before })
  const entries = back.entries.toReversed()
  if (entries.length === 0 && back.nextCursor === null) return turnTo(read, { ...query, cursor: undefined }, undefined)
  return toSequences({ ...back, entries, nextCursor: entries.at(-1)?.position ?? before }, order, back.nextCursor)
}

async function readAll(read: Reader, query: PageQuery): Promise<{ entries: Entry[]; complete: boolean }> {
  const entries: Entry[] = []
  let cursor: string | undefined
  do {
    const page = await read({ ...query, limit: CALLS_AT_ONCE, cursor })
    entries.push(...page.entries)
    if (page.truncated) return { entries, complete: false }
    cursor = page.nextCursor ?? undefined
  } while (cursor && entries.length < MAX_CALLS_OF_ID)
  return { entries, complete: cursor === undefined }
}

function startOfPageWith(id: string | undefined, entries: Entry[], limit: number): number {
  const at = entries.findIndex(({ call, nested }) =>
    [call, ...nested].some(([first]) => first.sequence_id === id || first.span === id),
  )
  return at < 0 ? 0 : at - (at % limit)
}

function sequencesOf({ call, nested }: Entry): Sequence[] {
  return [call, ...nested].map(toSequence)
}

function toSequences(page: Page, order: PageQuery['order'], previousCursor?: string | null): Sequences {
  const sign = order === 'newest' ? -1 : 1
  // The sort is stable, so sequences that start in the same millisecond keep their finer order.
  const sequences = page.entries
    .flatMap(sequencesOf)
    .sort((a, b) => sign * (Date.parse(a.startTime) - Date.parse(b.startTime)))
  return {
    sequences,
    nextCursor: page.nextCursor,
    previousCursor: previousCursor ?? undefined,
    truncated: page.truncated,
  }
}
