import type { Range } from '../../model/range.ts'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { callAttemptsIn } from '../../store/read/attempts.ts'
import { derivedWaits } from '../../store/read/waits.ts'
import { sql, startsWithin } from '../../store/sql.ts'
import { type Scope, scopeCondition } from './figures.ts'

const MAX_RETRIES = 500_000
/** A day, with room for being widened to whole steps. */
const MAX_RANGE_MS = DAY_MS + 2 * HOUR_MS
/** How far before the range the attempt before a retry is looked for. */
const LOOK_BACK_MS = 15 * MINUTE_MS

/** How long the scope's `untimed` retries waited in all, by the gaps before them. Null unless every gap is known. */
export async function readUnreportedWaits(
  store: Store,
  scope: Scope,
  range: Range,
  untimed: number,
): Promise<number | null> {
  if (untimed === 0) return 0
  if (untimed > MAX_RETRIES || range.to - range.from > MAX_RANGE_MS) return null
  const ranges = [{ ...range, from: Math.max(0, range.from - LOOK_BACK_MS) }]
  const attempts = await callAttemptsIn(store, { ranges, where: scopeCondition(scope) })
  const [found] = await store.reads.query<{ retries: number; waitedMs: number }>(sql`
    SELECT count() AS retries, round(sum(wait_ms)) AS waitedMs FROM ${derivedWaits(attempts)} WHERE ${startsWithin(range)}`)
  return found && found.retries >= untimed ? found.waitedMs : null
}
