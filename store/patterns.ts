import { literalsOf } from '../model/patterns.ts'
import { ownershipOrder, type Team } from '../model/teams.ts'
import { join, type Sql, sql } from './sql.ts'

/** The condition that `matchesPattern` tests, for a column. */
export function patternSql(column: Sql, pattern: string): Sql {
  const literals = literalsOf(pattern)
  if (literals.length === 1) return sql`${column} = ${literals[0]}`
  return sql`${column} LIKE ${literals.map((text) => text.replace(/[\\%_]/g, '\\$&')).join('%')}`
}

/** The value of `teamNameOf`, for the `service` column. */
export function teamSql(teams: readonly Team[]): Sql {
  const branches = ownershipOrder(teams).map(
    ({ pattern, team }) => sql`${patternSql(sql`service`, pattern)}, ${team.name}`,
  )
  return branches.length === 0 ? sql`''` : sql`multiIf(${join(branches)}, '')`
}
