import type { Range } from '../../model/range.ts'
import type { OperationSeries, SeriesFilter } from '../../model/series.ts'
import type { Database } from '../../store/database.ts'
import { SERIES_COLUMNS } from '../../store/series.ts'
import { type Sql, sql } from '../../store/sql.ts'
import type { Finding } from './schema.ts'

/** What a review reads: the attempts in the windows, of the series that match any of the filters. */
export interface Scope {
  db: Database
  windows: Range[]
  filters: SeriesFilter[]
}

export type Subject = OperationSeries & { library: string }
export type Draft = Omit<Finding, 'id'>
export type Verdict = Omit<Draft, keyof Subject>

/** A kind of finding that can be told from one series' resends. See resends.ts for the columns that it may measure. */
export interface Check<Measured> {
  measures: Record<keyof Measured, Sql>
  judge(measured: Measured, library: string): Verdict | undefined
}

/** A series as a number that JSON carries whole. */
export const SERIES_HASH = sql`bitShiftRight(cityHash64(${SERIES_COLUMNS}), 12)`

/** Fewer calls than this are an anecdote. */
export const MIN_CALLS = 5
export const MAX_EXAMPLES = 3

export function callsWhere(condition: Sql): Sql {
  return sql`uniqExactIf(call, ${condition})`
}

export function examplesWhere(condition: Sql): Sql {
  return sql`groupUniqArrayIf(${MAX_EXAMPLES})(correlation, ${condition})`
}

export function subjectOf({ environment, service, dependency, operation, library }: Subject): Subject {
  return { environment, service, dependency, operation, library }
}

/** Whether a wait fell short of a server's hint by more than timers and clocks can explain. */
export function cameEarly(waited: Sql, hint: Sql): Sql {
  return sql`(${waited} < ${hint} * 0.95 - 20)`
}
