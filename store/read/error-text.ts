import { type Sql, sql } from '../sql.ts'

/**
 * An attempt's error text with its numbers and IDs masked, so that "order 77 has no currency" and "order 78 has no
 * currency" are one error. Texts that differ only after their first 200 characters are one error too.
 */
export const ERROR_PATTERN: Sql = sql`replaceRegexpAll(leftUTF8(error_message, 200), ${String.raw`[\w-]*\d(?:[\w.:-]*\w)?`}, '#')`
