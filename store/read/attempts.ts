import type { Range } from '../../model/range.ts'
import type { Store } from '../index.ts'
import { attemptRows } from '../span-tables.ts'
import { or, type Sql, sql, startsWithin } from '../sql.ts'

export interface AttemptScope {
  /** An attempt belongs to the moment at which it started. */
  ranges: readonly Range[]
  /** Any further condition on the table's columns. */
  where?: Sql
}

/**
 * A relation of attempts for a feature's own query. It has every acknowledged span once, in its latest form.
 *
 * A row stands for `weight` attempts, so count with `sum(weight)`. A row with `folded > 0` is a summary, and belongs
 * to no call.
 *
 * @example sql`SELECT error_class, sum(weight) FROM ${await attemptsIn(store, { ranges })} GROUP BY error_class`
 */
export async function attemptsIn(store: Pick<Store, 'intake'>, { ranges, where = sql`1` }: AttemptScope): Promise<Sql> {
  await storeAcknowledged(store)
  return attemptRows(sql`${startsInAny(ranges)} AND ${where}`)
}

/**
 * The same for a query about calls or failures. It may leave out the summaries of first-try successes, which are most
 * of a fleet's rows.
 */
export async function callAttemptsIn(
  store: Pick<Store, 'intake'>,
  { ranges, where = sql`1` }: AttemptScope,
): Promise<Sql> {
  await storeAcknowledged(store)
  return attemptRows(sql`${startsInAny(ranges)} AND ${where}`, ['attempts'])
}

/** Brings what was acknowledged into the tables. On a full disk that fails, and reading must go on all the same. */
export function storeAcknowledged(store: Pick<Store, 'intake'>): Promise<void> {
  return store.intake.flush().catch(() => {})
}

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
