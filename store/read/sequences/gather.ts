import type { Store } from '../../index.ts'
import { oneOf, or, type Sql, sql } from '../../sql.ts'
import { secondsWithIds, startsInSeconds } from '../id-index.ts'
import { groupIntoCalls } from './calls.ts'
import { type AttemptRow, type CallRows, type Hit, inSequences, readRows } from './rows.ts'

const MAX_ATTEMPTS = 50_000
const MAX_DEPTH = 32

export interface Calls {
  /** Each attempt once, in its latest form. */
  calls: CallRows[]
  truncated: boolean
}

/**
 * Reads the whole calls that these hits belong to and, if asked, those nested under them at any depth.
 * The index has only sequences with a failure, so a first-try success must come as a whole row.
 */
export async function gatherCalls(
  { reads: db, intake }: Store,
  hits: (Hit | AttemptRow)[],
  isHit: Sql,
  nested: boolean,
): Promise<Calls> {
  const byPosition = new Map<string, AttemptRow>()
  const add = (row: AttemptRow): void => {
    if (row.outcome !== 'failure' || !byPosition.has(row.position)) byPosition.set(row.position, row)
  }
  const whole = (truncated: boolean): Calls => ({ calls: groupIntoCalls(byPosition.values()), truncated })
  for (const hit of hits) if ('outcome' in hit) add(hit)

  const asked = new Set<string>()
  let found = hits
  for (let depth = 0; depth <= MAX_DEPTH; depth++) {
    const ids = [...new Set(found.map((row) => row.sequence_id))].filter((id) => !asked.has(id))
    if (ids.length === 0) break
    for (const id of ids) asked.add(id)
    if (nested) await intake.flush(ids)
    const seconds = await secondsWithIds(db, ids)
    if (seconds.length === 0) break

    const related = or([inSequences(ids), ...(nested ? [oneOf(sql`parent_sequence_id`, ids)] : [])])
    const rows = await readRows(db, isHit, sql`${startsInSeconds(seconds)} AND ${related}`, sql`LIMIT ${MAX_ATTEMPTS}`)
    rows.forEach(add)
    if (Math.max(rows.length, byPosition.size) >= MAX_ATTEMPTS) return whole(true)
    found = rows
  }
  return whole(false)
}
