import type { SeriesFilter } from '../../model/series.ts'
import type { Store } from '../index.ts'
import { seriesCondition } from '../series.ts'
import { sql } from '../sql.ts'
import { storeAcknowledged } from './attempts.ts'

/** In epoch milliseconds. */
export interface VersionTimes {
  firstSeen: number
  /** Its first attempt on the last day on which it made any. */
  lastDay: number
}

/** When these versions of a service ran. One without attempts is left out. */
export async function readVersionTimes(
  store: Pick<Store, 'intake' | 'reads'>,
  { environment, service }: SeriesFilter,
  versions: readonly string[],
): Promise<VersionTimes[]> {
  await storeAcknowledged(store)
  return store.reads.query(sql`
    SELECT min(first) AS firstSeen, max(first) AS lastDay FROM (
      SELECT service_version, toUInt32(min(first_seen)) * 1000 AS first FROM service_versions
      WHERE ${seriesCondition({ environment, service })} AND service_version IN ${versions}
      GROUP BY service_version, day
    )
    GROUP BY service_version`)
}
