import type { Range } from '../../model/range.ts'
import { HOUR_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { sql } from '../sql.ts'
import { State } from '../state.ts'
import { reindex } from './reindex.ts'

const unlisted = new State<Range>('unlisted_versions')

/**
 * A view lists the versions of attempts as they are stored. This lists those that were stored before there was one,
 * for about `budgetMs` at a time, so that neither the start nor the rollups wait for it. True once all are listed.
 */
export async function listOlderVersions(db: Database, budgetMs: number): Promise<boolean> {
  const deadline = performance.now() + budgetMs
  const known = await unlisted.read(db)
  if (known && known.from >= known.to) return true
  let { from, to } = known ?? (await storedRange(db))
  while (from < to) {
    await reindex(db, 'service_versions', { from, to: from + HOUR_MS })
    from += HOUR_MS
    if (performance.now() > deadline) break
  }
  await unlisted.write(db, { from, to })
  return from >= to
}

async function storedRange(db: Database): Promise<Range> {
  const [stored] = await db.query<{ first: number; last: number; rows: number }>(sql`
    SELECT toUInt32(min(start_time)) * 1000 AS first, toUInt32(max(start_time)) * 1000 AS last, count() AS rows
    FROM attempts`)
  return stored?.rows ? { from: stored.first, to: stored.last + 1000 } : { from: 0, to: 0 }
}
