import type { OperationSeries } from '../../model/series.ts'
import { type Sql, sql } from '../../store/sql.ts'
import type { LibraryInUse } from './advice/advise.ts'
import type { Finding } from './schema.ts'

/** A finding before it has an ID. */
export type Draft = Omit<Finding, 'id'>
/** What a check says of a series. */
export type Verdict = Omit<Draft, keyof OperationSeries | 'library' | 'inferred'>

/** A kind of finding that can be told from one series' resends. See resends.ts for the columns that it may measure. */
export interface Check<Measured> {
  /**
   * A condition on the totals of a series' failures and retries, without which it cannot have this finding. Beside an
   * attempt's columns it may use `chosen`: the wait before it, planned or else reported, or -1.
   */
  sign: Sql
  measures: Record<keyof Measured, Sql>
  judge(measured: Measured, libraries: readonly LibraryInUse[]): Verdict | undefined
}

/** Fewer calls than this are an anecdote. */
export const MIN_CALLS = 5
export const MAX_EXAMPLES = 3

/** For a sign: the series has this many resends, and as many attempts that meet the condition. */
export function atLeast(count: number, condition: Sql): Sql {
  return sql`least(sumIf(weight, if(folded = 0, attempt > 1, outcome = 'retry')), sumIf(weight, ifNull(${condition}, 0))) >= ${count}`
}

export function resendsWhere(condition: Sql): Sql {
  return sql`sumIf(amount, ${condition})`
}

/** Summaries do not say which resends belong together, but a call has at most one of each number. */
export function callsWhere(condition: Sql): Sql {
  return sql`greatest(uniqExactIf(call, call != 0 AND (${condition})), arrayMax(sumMapIf([number], [amount], ${condition}).2))`
}

/** The first few correlation IDs in order, so that the same calls always give the same examples. */
export function examplesWhere(condition: Sql, id = sql`correlation_id`): Sql {
  const first = sql`groupArraySortedIf(${10 * MAX_EXAMPLES})(${id}, ${id} != '' AND (${condition}))`
  return sql`arraySlice(arrayDistinct(${first}), 1, ${MAX_EXAMPLES})`
}

/** The key with the highest count. */
export function mostCommon(counts: Record<string, number>): string | undefined {
  return Object.entries(counts).sort(([a, ofA], [b, ofB]) => ofB - ofA || a.localeCompare(b))[0]?.[0]
}

export function seriesOf({ environment, service, dependency, operation }: OperationSeries): OperationSeries {
  return { environment, service, dependency, operation }
}

/** The library's name where there is just one, and otherwise the empty string. */
export function soleLibrary(libraries: readonly LibraryInUse[]): string {
  const [[name = ''] = []] = libraries
  return libraries.every(([other]) => other === name) ? name : ''
}

/** Whether a wait fell short of a server's hint by more than timers and clocks can explain. */
export function cameEarly(waited: Sql, hint: Sql): Sql {
  return sql`(${waited} < ${hint} * 0.95 - 20)`
}
