import type { Range } from '../../model/range.ts'
import type { SeriesFilter } from '../../model/series.ts'
import type { Database } from '../database.ts'
import { seriesCondition } from '../series.ts'
import { sql } from '../sql.ts'

export interface NewVersion {
  environment: string
  service: string
  version: string
  /** The version that was first seen just before it. */
  previous: string
  /** Epoch milliseconds, to the second. */
  firstSeen: number
}

const MAX_VERSIONS = 1000
/** Versions that show up this soon after a service's first attempt were already running side by side. */
const SETTLING_MS = 60_000

/** The versions whose first attempt lies in the range, oldest first. A service's first version is not new. */
export async function readNewVersions(db: Database, range: Range, filter: SeriesFilter): Promise<NewVersion[]> {
  const { environment, service, owner } = filter
  const newest = await db.query<NewVersion>(sql`
    SELECT environment, service, version, previous, firstSeen FROM (
      SELECT environment, service, service_version AS version, toUInt32(min(first_seen)) * 1000 AS firstSeen,
        lagInFrame(version) OVER history AS previous, min(firstSeen) OVER history AS earliest
      FROM service_versions WHERE ${seriesCondition({ environment, service, owner })}
      GROUP BY environment, service, version
      WINDOW history AS (PARTITION BY environment, service ORDER BY firstSeen, version)
    )
    WHERE version != '' AND firstSeen >= earliest + ${SETTLING_MS} AND firstSeen >= ${range.from} AND firstSeen < ${range.to}
    ORDER BY firstSeen DESC LIMIT ${MAX_VERSIONS}`)
  return newest.reverse()
}
