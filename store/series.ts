import { and, raw, type Sql, sql } from './sql.ts'

export const SERIES_KEYS = ['environment', 'service', 'dependency', 'operation'] as const
export type SeriesKey = (typeof SERIES_KEYS)[number]
export type Series = Record<SeriesKey, string>

/** An absent key matches everything; an empty string matches the series that lack that name. */
export type SeriesFilter = Partial<Series>

export function seriesCondition(filter: SeriesFilter): Sql {
  return and(
    SERIES_KEYS.flatMap((key) => {
      const value = filter[key]
      return value === undefined ? [] : [sql`${raw(key)} = ${value}`]
    }),
  )
}
