import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import { DAY_MS, MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { attemptRows } from '../span-tables.ts'
import { raw, second, sql, startsWithin } from '../sql.ts'

export interface Rollback {
  service: string
  version: string
  /** The version that made most attempts just before it. */
  previous: string
  /** Its first attempt after the break, in epoch milliseconds. */
  time: number
}

/** The stretch on either side of a version's return that shows whether it had gone, and whether it stayed. */
const AROUND_MS = 15 * MINUTE_MS
/** A version that runs beside another does not miss this many attempts, over this long, by chance. */
const MIN_MISSED = 30
const MIN_BREAK_MS = 30_000
/** A straggler that still runs the old version makes less than this share of the attempts that follow. */
const MIN_SHARE = 0.25

/** Where one of these services went back to a version that it had stopped running. Oldest first. */
export async function readRollbacks(
  db: Database,
  range: Range,
  environment: string,
  services: readonly string[],
): Promise<Rollback[]> {
  const read = { from: range.from - AROUND_MS, to: range.to + AROUND_MS }
  const named = sql`environment = ${environment} AND service IN ${services} AND service_version != ''`
  // Most services ran one version, and are spared the scan of their attempts.
  const changing = await db.query<{ service: string }>(sql`
    SELECT service FROM service_versions
    WHERE ${named} AND first_seen >= ${second(read.from - DAY_MS)} AND first_seen < ${second(read.to)}
    GROUP BY service HAVING uniqExact(service_version) > 1`)
  if (changing.length === 0) return []
  const ahead = raw(`ORDER BY slot RANGE BETWEEN CURRENT ROW AND ${AROUND_MS / BUCKET_MS} FOLLOWING`)
  return db.query(sql`
    SELECT service, version, previous, time FROM (
      SELECT *, before - lagInFrame(through) OVER own AS missed, slot - lagInFrame(slot) OVER own AS slots_apart
      FROM (
        SELECT service, version, slot, time,
          sum(n) OVER (PARTITION BY service ORDER BY slot) AS through,
          sum(n) OVER earlier AS before, argMax(version, (slot, n)) OVER earlier AS previous,
          sum(n) OVER (PARTITION BY service, version ${ahead}) / sum(n) OVER (PARTITION BY service ${ahead}) AS share
        FROM (
          SELECT service, toString(service_version) AS version, intDiv(toUInt32(start_time), ${BUCKET_MS / 1000}) AS slot,
            sum(weight) AS n, toUnixTimestamp64Milli(min(start_time)) AS time
          FROM ${attemptRows(sql`${startsWithin(read)} AND ${named} AND service IN ${changing.map(({ service }) => service)}`)}
          GROUP BY service, version, slot)
        WINDOW earlier AS (PARTITION BY service ORDER BY slot RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))
      WINDOW own AS (PARTITION BY service, version ORDER BY slot)
    ) AS runs
    JOIN (
      SELECT service, service_version AS version, toUInt32(min(first_seen)) * 1000 AS first_ms FROM service_versions
      WHERE ${named} GROUP BY service, version
    ) AS known USING (service, version)
    WHERE missed >= ${MIN_MISSED} AND slots_apart > ${MIN_BREAK_MS / BUCKET_MS} AND share >= ${MIN_SHARE}
      AND first_ms < time - ${MIN_BREAK_MS} AND time >= ${range.from} AND time < ${range.to}
    ORDER BY time`)
}
