import { FOLDED_NAME } from '@retrylens/sdk/attributes'
import { matchesPattern } from './patterns.ts'
import { type Team, teamNameOf } from './teams.ts'

export const SERIES_KEYS = ['environment', 'service', 'dependency', 'operation'] as const
export type SeriesKey = (typeof SERIES_KEYS)[number]

/** A series of one operation, as each attempt has. */
export type OperationSeries = Record<SeriesKey, string>

/** An absent key matches everything; an empty string matches the series that lack that name. */
export interface SeriesFilter extends Partial<OperationSeries> {
  /** Only the services of this team, going by these teams' patterns. */
  owner?: { team: string; teams: readonly Team[] } | undefined
}

/** Single attempts can also be told apart by the version of their service. Rollups cannot. */
export interface AttemptFilter extends SeriesFilter {
  version?: string | undefined
}

/** What figures can be filtered and grouped by. */
export const GROUP_KEYS = ['team', 'environment', 'service', 'version', 'dependency', 'operation'] as const
export type GroupKey = (typeof GROUP_KEYS)[number]

/** One service's calls to one dependency. `operation` is null where the operations are taken together. */
export interface Series {
  environment: string
  service: string
  dependency: string
  operation: string | null
}

export function seriesKey(series: Series): string {
  return JSON.stringify([series.environment, series.service, series.dependency, series.operation])
}

/** An edge is the series of all that one service sends to one dependency, as on a map of the fleet. */
export function edgeOf({ environment, service, dependency }: Omit<Series, 'operation'>): Series {
  return { environment, service, dependency, operation: null }
}

export function edgeKey(series: Omit<Series, 'operation'>): string {
  return seriesKey(edgeOf(series))
}

export function filterOf({ environment, service, dependency, operation }: Series): SeriesFilter {
  return { environment, service, dependency, operation: operation ?? undefined }
}

/** A series that takes its operations together passes any filter on the operation. */
export function inFilter(filter: SeriesFilter, series: Series): boolean {
  return (
    (!filter.owner || teamNameOf(filter.owner.teams, series.service) === filter.owner.team) &&
    (filter.environment ?? series.environment) === series.environment &&
    (filter.service ?? series.service) === series.service &&
    (filter.dependency ?? series.dependency) === series.dependency &&
    (series.operation === null || (filter.operation ?? series.operation) === series.operation)
  )
}

/** A dependency without a name of its own is shared with no other service. */
export function dependencyKey({ environment, service, dependency }: Series): string {
  return JSON.stringify([environment, dependency, dependency === '' || dependency === FOLDED_NAME ? service : ''])
}

/** Like `inFilter`, with a pattern for each name. A series that takes its operations together passes any operation. */
export function matchesSeries(patterns: SeriesFilter, series: Series): boolean {
  return SERIES_KEYS.every((key) => {
    const [pattern, name] = [patterns[key], series[key]]
    return pattern === undefined || name === null || matchesPattern(pattern, name)
  })
}
