import type { PROCESS_ATTR } from '@retrylens/sdk/attributes'
import type { SeriesFilter } from '../../model/series.ts'
import type { ServedHosts } from '../../model/targets.ts'
import type { Database } from '../database.ts'
import { seriesCondition } from '../series.ts'
import { type Sql, sql } from '../sql.ts'

export type ProcessAttribute = keyof typeof PROCESS_ATTR
type ServiceFilter = Pick<SeriesFilter, 'environment' | 'service' | 'owner'>

/** A collector stores a value that it keeps hearing this often. */
export const REPORT_REFRESH_MS = 5 * 60_000
/** For each attribute of a service. */
export const MAX_REPORTED_VALUES = 100

/** What the SDK watches in a service. Each list is sorted, and has what any of its processes said. */
export interface ServiceCoverage {
  environment: string
  service: string
  sdkVersions: string[]
  /** False if any process has it off; null if none said. */
  watchesRequests: boolean | null
  /** Each as `name@version`. */
  hookedLibraries: string[]
  missedLibraries: string[]
  /** Epoch ms. It can be up to `REPORT_REFRESH_MS` behind. */
  lastSeen: number
}

function reports({ environment, service, owner }: ServiceFilter): Sql {
  return sql`(SELECT environment, service, attribute, value, toUInt32(least(max(seen), now())) * 1000 AS seenAt
    FROM process_reports WHERE ${seriesCondition({ environment, service, owner })} GROUP BY environment, service, attribute, value)`
}

/**
 * Each service that has reported in the last 30 days, as it was when last heard. What only its earlier processes said
 * drops out 15 minutes after they stopped.
 */
export async function readServiceCoverage(db: Database, filter: ServiceFilter = {}): Promise<ServiceCoverage[]> {
  const valuesOf = (attribute: ProcessAttribute): Sql =>
    sql`arraySort(groupArrayIf(${MAX_REPORTED_VALUES})(value, attribute = ${attribute}))`
  const rows = await db.query<Omit<ServiceCoverage, 'watchesRequests'> & { watches: string[] }>(sql`
    SELECT environment, service, max(seenAt) AS lastSeen, ${valuesOf('sdkVersion')} AS sdkVersions,
      ${valuesOf('watchesRequests')} AS watches, ${valuesOf('hookedLibraries')} AS hookedLibraries,
      ${valuesOf('missedLibraries')} AS missedLibraries
    FROM (SELECT *, max(seenAt) OVER (PARTITION BY environment, service) AS newest FROM ${reports(filter)})
    WHERE seenAt >= newest - ${3 * REPORT_REFRESH_MS}
    GROUP BY environment, service ORDER BY environment, service`)
  return rows.map(({ watches, ...row }) => ({
    ...row,
    watchesRequests: watches.length === 0 ? null : !watches.includes('false'),
  }))
}

/** The hosts under which each service was reached in the last 30 days. Callers choose them, so two may claim one. */
export function readServedHosts(db: Database, filter: ServiceFilter = {}): Promise<ServedHosts[]> {
  return db.query(sql`
    SELECT environment, service,
      arraySlice(arraySort((host, time) -> (-time, host), groupArray(value), groupArray(seenAt)), 1, ${2 * MAX_REPORTED_VALUES}) AS hosts
    FROM ${reports(filter)} WHERE attribute = ${'servedHosts' satisfies ProcessAttribute}
    GROUP BY environment, service ORDER BY environment, service`)
}
