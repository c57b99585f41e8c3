import type { Database } from '../../store/database.ts'
import { or, type Sql, sql, startsWithin } from '../../store/sql.ts'
import type { Range } from '../params.ts'

/** Attempts are sorted by time, so a query reads those of every series in its range, whichever it wants. */
export const ROW_BUDGET = 500_000

export function startsInAny(ranges: readonly Range[]): Sql {
  return or(ranges.map(startsWithin))
}

/** The share of the ranges' attempts that fits the budget, up to 1. The count comes from the primary index. */
export async function affordableShare(db: Database, ranges: readonly Range[], budget: number): Promise<number> {
  const [found] = await db.query<{ rows: number }>(
    sql`SELECT count() AS rows FROM attempts WHERE ${startsInAny(ranges)}`,
  )
  return Math.min(1, budget / (found?.rows ?? 0))
}

export interface Sample {
  ranges: readonly Range[]
  /** 1 if nothing was left out. */
  share: number
}

/** The ranges themselves if they fit the budget. Otherwise evenly spread slices of each, the first at its start. */
export async function sampleOf(db: Database, ranges: readonly Range[], slices = 6): Promise<Sample> {
  const share = await affordableShare(db, ranges, ROW_BUDGET)
  if (share === 1) return { ranges, share }
  const sliced = ranges.flatMap(({ from, to }) => {
    const stepMs = (to - from) / slices
    return Array.from({ length: slices }, (_, at) => ({ from: from + at * stepMs, to: from + (at + share) * stepMs }))
  })
  return { ranges: sliced, share }
}
