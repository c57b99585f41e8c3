import { join, raw, type Sql, sql } from './sql.ts'

export const FOLDED_SUCCESSES = 'folded_successes'

/** Each span is in one of these. They have the same columns. */
export const ATTEMPT_TABLES = ['attempts', FOLDED_SUCCESSES]

/** A relation of the rows that meet a condition: each span once, in its latest form. */
export function attemptRows(where: Sql, tables: readonly string[] = ATTEMPT_TABLES): Sql {
  const selects = tables.map(
    (table) => sql`SELECT *, sequence_id, correlation_id, weight, waited_ms FROM ${raw(table)} FINAL WHERE ${where}`,
  )
  return sql`(${join(selects, ' UNION ALL ')})`
}

/** A relation of one row for each table: the `first` and `last` start in it, which are null if it is empty. */
export const STORED_TIMES = sql`(${join(
  ATTEMPT_TABLES.map((table) =>
    raw(
      `SELECT if(count() = 0, NULL, min(start_time)) AS first, if(count() = 0, NULL, max(start_time)) AS last FROM ${table}`,
    ),
  ),
  ' UNION ALL ',
)})`
