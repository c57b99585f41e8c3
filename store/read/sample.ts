import type { Range } from '../../model/range.ts'
import type { Database } from '../database.ts'
import { sql } from '../sql.ts'
import { startsInAny } from './attempts.ts'

/** Attempts are sorted by time, so a query reads those of every series in its range, whichever it wants. */
export const ROW_BUDGET = 500_000

/** The rows that reading these ranges would cost. The count comes from the primary index. */
export async function storedRows(db: Database, ranges: readonly Range[]): Promise<number> {
  const [found] = await db.query<{ rows: number }>(
    sql`SELECT count() AS rows FROM attempts WHERE ${startsInAny(ranges)}`,
  )
  return found?.rows ?? 0
}

export interface Sample {
  ranges: readonly Range[]
  /** 1 if nothing was left out. */
  share: number
}

/** This share of each range, as evenly spread slices, the first at its start. */
export function slicesOf(ranges: readonly Range[], share: number, slices = 6): Sample {
  if (share >= 1) return { ranges, share: 1 }
  const sliced = ranges.flatMap(({ from, to }) => {
    const stepMs = (to - from) / slices
    return Array.from({ length: slices }, (_, at) => ({ from: from + at * stepMs, to: from + (at + share) * stepMs }))
  })
  return { ranges: sliced, share }
}

/** The ranges themselves if they fit the budget, and otherwise slices that do. */
export async function sampleOf(db: Database, ranges: readonly Range[], slices?: number): Promise<Sample> {
  return slicesOf(ranges, ROW_BUDGET / (await storedRows(db, ranges)), slices)
}
