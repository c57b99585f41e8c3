import { literalsOf } from '../model/patterns.ts'
import { type OperationSeries, SERIES_KEYS } from '../model/series.ts'
import { ownershipOrder, type Team } from '../model/teams.ts'
import { and, join, raw, type Sql, sql } from './sql.ts'

/** The condition that `matchesPattern` tests, for a column. */
export function patternSql(column: Sql, pattern: string): Sql {
  const literals = literalsOf(pattern)
  if (literals.length === 1) return sql`${column} = ${literals[0]}`
  return sql`${column} LIKE ${literals.map((text) => text.replace(/[\\%_]/g, '\\$&')).join('%')}`
}

/** The condition that `matchesSeries` tests. */
export function seriesPatternSql(patterns: Partial<OperationSeries>): Sql {
  return and(SERIES_KEYS.flatMap((key) => (patterns[key] === undefined ? [] : patternSql(raw(key), patterns[key]))))
}

/** The value of `teamNameOf`, for the `service` column. */
export function teamSql(teams: readonly Team[]): Sql {
  const branches = ownershipOrder(teams).map(
    ({ pattern, team }) => sql`${patternSql(sql`service`, pattern)}, ${team.name}`,
  )
  return branches.length === 0 ? sql`''` : sql`multiIf(${join(branches)}, '')`
}
