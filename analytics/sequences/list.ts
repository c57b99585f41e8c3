import type { Range } from '../../model/range.ts'
import type { Store } from '../../store/index.ts'
import { seriesCondition } from '../../store/series.ts'
import { and, type Sql, sql, startsWithin } from '../../store/sql.ts'
import { type PageOptions, readPage } from './page.ts'
import type { Sequences } from './schema.ts'

/** The sequences that were retried or failed in the range. */
export function listSequences(store: Store, query: PageOptions & Range): Promise<Sequences> {
  const hit = and([startsWithin(query), seriesCondition(query.filter ?? {}), rarestSign(query)])
  return readPage(store, { ...query, hit, scope: sql`1`, byId: false })
}

/** What one attempt of each wanted sequence shows. The page checks the rest once the sequence is whole. */
function rarestSign({ outcome, errorClass }: PageOptions): Sql {
  if (outcome === 'gave_up') return sql`outcome = 'gave_up'`
  if (errorClass) return sql`error_class = ${errorClass}`
  if (outcome === 'success') return sql`(outcome = 'success' AND attempt > 1)`
  return outcome ? sql`outcome = ${outcome}` : sql`(outcome != 'success' OR attempt > 1)`
}
