import { groupBy } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import type { Series } from '../../model/series.ts'
import type { Database } from '../../store/database.ts'
import { startsInAny } from '../../store/read/attempts.ts'
import { sampleOf } from '../../store/read/sample.ts'
import { sql } from '../../store/sql.ts'
import { eventAt } from './events.ts'
import type { TimelineEvent } from './schema.ts'

/** Instances that start together report within this of each other. */
const TOGETHER_MS = 10_000
const SLICES = 30
/** Past this many changes in a sample, the rest keep the time of the slice that showed them. */
const MAX_REFINED = 5

interface Version {
  environment: string
  service: string
  version: string
  first: number
  last: number
}

/** New values of `service.version`, in the services that made the calls and in those that they called. */
export async function readDeploys(
  db: Database,
  places: readonly Series[],
  ranges: readonly Range[],
): Promise<TimelineEvent[]> {
  const sample = await sampleOf(db, ranges, SLICES)
  const versions = await readVersions(db, places, sample.ranges)
  const changes = [...groupBy(versions, serviceKey).values()].flatMap((own) =>
    own.flatMap((after, at) => {
      const before = own[at - 1]
      const together = !before || (after.first - before.first < TOGETHER_MS && before.last > after.first)
      return together ? [] : [{ before, after }]
    }),
  )

  // A version that a slice showed came out some time after the slice before it.
  const stepMs = Math.max(...ranges.map(({ from, to }) => to - from)) / SLICES
  const gaps = (sample.share < 1 ? changes.slice(0, MAX_REFINED) : []).map(({ before, after }) => ({
    from: Math.min(before.last, after.first - stepMs),
    to: after.first,
  }))
  const closer = gaps.length > 0 ? await readVersions(db, places, (await sampleOf(db, gaps, SLICES)).ranges) : []
  return changes.map(({ before, after }) => {
    const { service, version } = after
    const sooner = closer.find((seen) => serviceKey(seen) === serviceKey(after) && seen.version === version)
    const text = `${service} changed from version ${before.version} to ${version}`
    return eventAt(Math.min(after.first, sooner?.first ?? Infinity), 'deploy', text, { service })
  })
}

function serviceKey({ environment, service }: Version): string {
  return JSON.stringify([environment, service])
}

function readVersions(db: Database, places: readonly Series[], ranges: readonly Range[]): Promise<Version[]> {
  return db.query<Version>(sql`
    SELECT environment, service, service_version AS version,
      toUnixTimestamp64Milli(min(start_time)) AS first, toUnixTimestamp64Milli(max(start_time)) AS last
    FROM attempts
    WHERE ${startsInAny(ranges)} AND service_version != ''
      AND environment IN ${[...new Set(places.map(({ environment }) => environment))]}
      AND service IN ${[...new Set(places.flatMap(({ service, dependency }) => [service, dependency]))]}
    GROUP BY environment, service, version ORDER BY first LIMIT 5000`)
}
