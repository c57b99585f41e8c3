import { SERIES_KEYS, type Series, type SeriesFilter } from '../model/series.ts'
import { and, raw, type Sql, sql } from './sql.ts'

export const SERIES_COLUMNS = raw(SERIES_KEYS.join(', '))
export const EDGE_COLUMNS = sql`environment, service, dependency`

/** Rows of any of these services' calls to these dependencies. */
export function edgeCondition(seriesList: readonly Omit<Series, 'operation'>[]): Sql {
  if (seriesList.length === 0) return sql`0`
  const edges = new Set(
    seriesList.map((series) => sql`(${series.environment}, ${series.service}, ${series.dependency})`.text),
  )
  return sql`(${EDGE_COLUMNS}) IN (${raw([...edges].join(', '))})`
}

export function seriesCondition(filter: SeriesFilter): Sql {
  return and(
    SERIES_KEYS.flatMap((key) => {
      const value = filter[key]
      return value === undefined ? [] : [sql`${raw(key)} = ${value}`]
    }),
  )
}
