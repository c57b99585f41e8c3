import type { Database } from '../../store/database.ts'
import { or, type Sql, sql, startsWithin } from '../../store/sql.ts'
import type { Range } from '../params.ts'

/** Attempts are sorted by time, so a query reads those of every series in its range, whichever it wants. */
export const ROW_BUDGET = 500_000

/** Ranges that touch become one, since the engine pays for each both to plan and to filter. */
export function startsInAny(ranges: readonly Range[]): Sql {
  const joined: Range[] = []
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    const last = joined.at(-1)
    if (last && from <= last.to) last.to = Math.max(last.to, to)
    else joined.push({ from, to })
  }
  return or(joined.map(startsWithin))
}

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
