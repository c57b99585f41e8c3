import type { Range } from '../../model/range.ts'
import type { Store } from '../../store/index.ts'
import { secondsWithIds, startsInSeconds } from '../../store/read/id-index.ts'
import { seriesCondition } from '../../store/series.ts'
import { and, or, sql, startsWithin } from '../../store/sql.ts'
import { MAX_ID_LENGTH } from '../../store/write/attempt.ts'
import { type PageOptions, readPage } from './page.ts'
import { inSequences } from './rows.ts'
import type { Sequences } from './schema.ts'

/** The sequences with this correlation, trace or sequence ID, and those nested under them. */
export async function findSequences(
  store: Store,
  text: string,
  options: PageOptions & { range?: Range | undefined } = {},
): Promise<Sequences> {
  const id = text.slice(0, MAX_ID_LENGTH)
  const traceIds = /^[\da-f]{32}$/i.test(id) ? [Buffer.from(id, 'hex')] : []
  await store.intake.flush([id, ...traceIds.map((bytes) => bytes.toString('hex'))])
  const seconds = await secondsWithIds(store.reads, [id, ...traceIds])
  if (seconds.length === 0) return { sequences: [], nextCursor: null, truncated: false }

  const hit = and([
    or([sql`own_correlation_id = ${id}`, inSequences([id]), ...traceIds.map((bytes) => sql`trace_id = ${bytes}`)]),
    seriesCondition(options.filter ?? {}),
    ...(options.range ? [startsWithin(options.range)] : []),
  ])
  return readPage(store, { ...options, hit, scope: startsInSeconds(seconds), byId: true })
}
