import { FOLDED_NAME } from '@retrylens/sdk/attributes'
import { SERIES_KEYS, type SeriesFilter } from '../../store/series.ts'
import { raw, type Sql, sql } from '../../store/sql.ts'

/** One service's calls to one dependency. `operation` is null where the operations are taken together. */
export interface Place {
  environment: string
  service: string
  dependency: string
  operation: string | null
}

export const SERIES_COLUMNS = raw(SERIES_KEYS.join(', '))
export const HOP_COLUMNS = sql`environment, service, dependency`

export function placeKey(place: Place): string {
  return JSON.stringify([place.environment, place.service, place.dependency, place.operation])
}

/** The same place with its operations taken together. */
export function hopOf({ environment, service, dependency }: Omit<Place, 'operation'>): Place {
  return { environment, service, dependency, operation: null }
}

export function hopKey(place: Omit<Place, 'operation'>): string {
  return placeKey(hopOf(place))
}

export function filterOf({ environment, service, dependency, operation }: Place): SeriesFilter {
  return { environment, service, dependency, operation: operation ?? undefined }
}

/** A place that takes its operations together passes any filter on the operation. */
export function inFilter(filter: SeriesFilter, place: Place): boolean {
  return (
    (filter.environment ?? place.environment) === place.environment &&
    (filter.service ?? place.service) === place.service &&
    (filter.dependency ?? place.dependency) === place.dependency &&
    (place.operation === null || (filter.operation ?? place.operation) === place.operation)
  )
}

/** Rows of any of these services' calls to these dependencies. */
export function hopCondition(places: readonly Omit<Place, 'operation'>[]): Sql {
  if (places.length === 0) return sql`0`
  const hops = new Set(places.map((place) => sql`(${place.environment}, ${place.service}, ${place.dependency})`.text))
  return sql`(${HOP_COLUMNS}) IN (${raw([...hops].join(', '))})`
}

/** A dependency without a name of its own is shared with no other service. */
export function dependencyKey({ environment, service, dependency }: Place): string {
  return JSON.stringify([environment, dependency, dependency === '' || dependency === FOLDED_NAME ? service : ''])
}
