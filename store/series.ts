import { distinct } from '../model/lists.ts'
import { type AttemptFilter, SERIES_KEYS, type Series, type SeriesFilter } from '../model/series.ts'
import { teamSql } from './patterns.ts'
import { and, join, raw, type Sql, sql } from './sql.ts'

export const SERIES_COLUMNS = raw(SERIES_KEYS.join(', '))
export const EDGE_COLUMNS = sql`environment, service, dependency`

/** Rows of any of these services' calls to these dependencies. */
export function edgeCondition(seriesList: readonly Omit<Series, 'operation'>[]): Sql {
  if (seriesList.length === 0) return sql`0`
  const edges = new Set(
    seriesList.map((series) => sql`(${series.environment}, ${series.service}, ${series.dependency})`.text),
  )
  // The first condition follows from the second, and is many times as quick to test.
  const services = distinct(seriesList.map(({ service }) => service))
  return sql`(service IN ${services} AND (${EDGE_COLUMNS}) IN (${raw([...edges].join(', '))}))`
}

/** Rows of just these series. Unless each names an operation, they are taken as edges. */
export function namedCondition(seriesList: readonly Series[]): Sql {
  if (seriesList.length === 0 || seriesList.some(({ operation }) => operation === null))
    return edgeCondition(seriesList)
  const tuples = seriesList.map((series) => sql`(${join(SERIES_KEYS.map((key) => sql`${series[key] ?? ''}`))})`)
  return sql`(${edgeCondition(seriesList)} AND (${SERIES_COLUMNS}) IN (${join(tuples)}))`
}

export function seriesCondition({ owner, ...names }: SeriesFilter): Sql {
  const named = SERIES_KEYS.flatMap((key) => {
    const value = names[key]
    return value === undefined ? [] : [sql`${raw(key)} = ${value}`]
  })
  return and(owner ? [...named, sql`${teamSql(owner.teams)} = ${owner.team}`] : named)
}

/** For rows of attempts only. */
export function attemptCondition({ version, ...filter }: AttemptFilter): Sql {
  return and([seriesCondition(filter), ...(version === undefined ? [] : [sql`service_version = ${version}`])])
}
