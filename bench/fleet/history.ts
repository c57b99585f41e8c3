import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { millisecondsOfBin } from '../../store/rollup/histogram.ts'
import { advanceShortcuts } from '../../store/rollup/shortcuts.ts'
import { TIERS, type Tier } from '../../store/rollup/tiers.ts'
import { SERIES_COLUMNS } from '../../store/series.ts'
import { attemptRows } from '../../store/span-tables.ts'
import { raw, type Sql, sql, startsWithin } from '../../store/sql.ts'
import type { Samples } from './prometheus.ts'

const DEPENDENCIES = 6
export const OPERATIONS = 10
export const SERIES_PER_SERVICE = DEPENDENCIES * OPERATIONS

export interface Fleet {
  services: number
  /** Spans and summaries are stored for this range, which is whole minutes, and rolled up by the product. */
  recent: Range
  /** Before that, rollup rows are made up, this far back. */
  historyMs: number
}

/** One dependency fails for all its callers for five minutes, this long before the recent range ends. */
const OUTAGE_BEFORE_MS = 40 * MINUTE_MS
const OUTAGE_MS = 5 * MINUTE_MS
/** A series has a retried call in one bucket of this many, which is about one call in 1,000. */
const RETRIED_EVERY = 50
const ROWS_AT_ONCE = 500_000

/** Gives the store a fleet's history, with the recent range still to be rolled up. */
export async function fillHistory(store: Store, fleet: Fleet): Promise<void> {
  while (!(await advanceShortcuts(store.upkeep)));
  await Promise.all(
    TIERS.flatMap((tier) => rangesOf(tier, fleet).map((range) => makeUpRollup(store, fleet, tier, range))),
  )
  for (let from = fleet.recent.from; from < fleet.recent.to; from += 4 * MINUTE_MS) {
    const range = { from, to: Math.min(from + 4 * MINUTE_MS, fleet.recent.to) }
    await Promise.all([storeSummaries(store, fleet, range), storeRetries(store, fleet, range)])
  }
  await store.writer.markStored(fleet.recent.from, fleet.recent.to)
}

/**
 * A relation with a row for each series, or each `step`th, in each bucket of the range. `time` is the bucket's start in
 * epoch seconds. A service calls the next three services, and three of 40 shared back ends.
 */
function buckets({ services }: Fleet, { from, to }: Range, ms: number, step = 1): Sql {
  const series = sql`
    WITH intDiv(n, ${SERIES_PER_SERVICE}) AS s, intDiv(n % ${SERIES_PER_SERVICE}, ${OPERATIONS}) AS d
    SELECT number * ${step} AS n, toLowCardinality(materialize('production')) AS environment,
      toLowCardinality(concat('service-', toString(s))) AS service,
      toLowCardinality(if(d < 3 AND s + d + 1 < ${services}, concat('service-', toString(s + d + 1)),
        concat('backend-', toString((s * 7 + d) % 40), '.internal'))) AS dependency,
      toLowCardinality(concat('GET /v1/resource-', toString(n % ${OPERATIONS}), '/{id}')) AS operation,
      2 + cityHash64(n) % 36 AS usual, toUInt16(190 + cityHash64(n, 1) % 90) AS typical_bin
    FROM numbers(${(services * SERIES_PER_SERVICE) / step}) ORDER BY service, dependency, operation`
  return sql`(
    SELECT *, cityHash64(n, time) AS luck
    FROM (SELECT ${from / 1000} + number * ${ms / 1000} AS time FROM numbers(${(to - from) / ms})) AS times
    CROSS JOIN (${series}) AS series SETTINGS query_plan_join_swap_table = false)`
}

/** What the stored spans and summaries add up to in each bucket of a range, for Prometheus. */
export function readSamples(store: Store, range: Range): Promise<Samples[]> {
  const counts = raw(`sumResample(${range.from / 1000}, ${range.to / 1000}, ${BUCKET_MS / 1000})`)
  return store.upkeep.query(sql`
    SELECT ${SERIES_COLUMNS}, ${counts}(weight, toUInt32(start_time)) AS attempts,
      ${counts}(weight * (attempt > 1), toUInt32(start_time)) AS retries
    FROM ${attemptRows(startsWithin(range))} GROUP BY ${SERIES_COLUMNS} SETTINGS max_bytes_before_external_group_by = 0`)
}

/** A new release of each service takes over half an hour before the end. */
const versionAt = ({ recent }: Fleet): Sql => sql`if(time < ${(recent.to - 30 * MINUTE_MS) / 1000}, '1.0.0', '1.1.0')`

function storeSummaries(store: Store, fleet: Fleet, range: Range): Promise<void> {
  return store.upkeep.command(sql`
    INSERT INTO folded_successes (start_time, span_id, environment, service, dependency, operation, service_version,
      attempt, folded, inferred, folded_durations_ms)
    WITH 1 + usual + luck % 7 AS calls, intDiv(calls, 3) AS third, typical_bin + luck % 23 AS bin
    SELECT time, reinterpretAsFixedString(luck), environment, service, dependency, operation, ${versionAt(fleet)}, 1, calls, true,
      concat(${msOf(sql`bin - 9`)}, ':', toString(third), ',', ${msOf(sql`bin`)}, ':', toString(calls - 2 * third), ',',
        ${msOf(sql`bin + 12`)}, ':', toString(third))
    FROM ${buckets(fleet, range, BUCKET_MS)} WHERE NOT ${isDown(fleet)}`)
}

const BIN_NAMES = Array.from({ length: 400 }, (_, bin) => `${millisecondsOfBin(bin + 1)}`)
const msOf = (bin: Sql): Sql => sql`${BIN_NAMES}[${bin}]`

function isDown({ recent }: Fleet): Sql {
  const start = (recent.to - OUTAGE_BEFORE_MS) / 1000
  return sql`(dependency = 'backend-3.internal' AND time >= ${start} AND time < ${start + OUTAGE_MS / 1000})`
}

/** A call that recovers at its second attempt now and then, and ten that give up at their third during the outage. */
function storeRetries(store: Store, fleet: Fleet, range: Range): Promise<void> {
  return store.upkeep.command(sql`
    INSERT INTO attempts (start_time, span_id, trace_id, duration_us, environment, service, dependency, operation,
      service_version, own_sequence_id, own_correlation_id, attempt, inferred, outcome, stop_reason, error_class,
      error_type, error_message, status_code, backoff_ms)
    WITH cityHash64(luck, call) AS id, down OR try = 1 AS fails, 100 + cityHash64(id, try) % 400 AS wait
    SELECT fromUnixTimestamp64Micro(toInt64(time * 1000000 + id % 8000000 + (try - 1) * 600000)),
      reinterpretAsFixedString(cityHash64(id, try)), sipHash128(id), 20000 + id % 30000,
      environment, service, dependency, operation, version, lower(hex(id)), concat('request-', toString(id)), try, true,
      multiIf(NOT fails, 'success', try = 3, 'gave_up', 'retry'), if(try = 3, 'unknown', ''), if(fails, 'transient', ''),
      if(fails, '503', ''), if(fails, 'Service Unavailable', ''), if(fails, 503, 200), if(try = 1, NULL, wait)
    FROM (
      SELECT time, luck, environment, service, dependency, operation, ${versionAt(fleet)} AS version, ${isDown(fleet)} AS down
      FROM ${buckets(fleet, range, BUCKET_MS)} WHERE down OR luck % ${RETRIED_EVERY} = 0)
    ARRAY JOIN range(if(down, 10, 1)) AS call
    ARRAY JOIN range(1, if(down, 4, 3)) AS try`)
}

/** The finest rows by operation are 180 million a day, so they are left out where no timed request reads them. */
function rangesOf({ ms, byEdge }: Tier, { recent, historyMs }: Fleet): Range[] {
  const before = (fromMs: number, toMs = 0): Range => ({
    from: floorTo(recent.from - Math.min(fromMs, historyMs), ms),
    to: floorTo(recent.from - Math.min(toMs, historyMs), ms),
  })
  if (ms >= HOUR_MS) return [before(historyMs)]
  if (byEdge || ms > MINUTE_MS) return [before(DAY_MS + HOUR_MS)]
  // The range of the last 24 hours begins in the second of these.
  return ms === MINUTE_MS ? [before(HOUR_MS), before(22 * HOUR_MS + 5 * MINUTE_MS, 21.5 * HOUR_MS)] : []
}

async function makeUpRollup(store: Store, fleet: Fleet, tier: Tier, range: Range): Promise<void> {
  const step = tier.byEdge ? OPERATIONS : 1
  const atOnceMs = Math.ceil((ROWS_AT_ONCE * step) / fleet.services / SERIES_PER_SERVICE) * tier.ms
  const scale = (step * tier.ms) / BUCKET_MS
  const bins = tier.ms === BUCKET_MS ? 1 : 24
  for (let from = range.from; from < range.to; from += atOnceMs) {
    await store.upkeep.command(sql`
      INSERT INTO ${raw(tier.table)} (bucket, environment, service, dependency, operation, version, attempts, calls, successes,
        recovered, errors, class_transient, waited_ms, inferred, duration_bins, duration_counts)
      WITH toUInt64(${tier.byEdge ? 24 : sql`(4 + usual)`} * ${scale}) + luck % 7 AS tried,
        intDiv(${scale} + luck % ${RETRIED_EVERY}, ${RETRIED_EVERY}) AS again
      SELECT time, environment, service, dependency, ${tier.byEdge ? '' : sql`operation`}, 1, tried + again, tried, tried,
        again, again, again, 300 * again, tried + again,
        range(typical_bin, toUInt16(typical_bin + ${bins})), arrayWithConstant(${bins}, intDiv(tried, ${bins}))
      FROM ${buckets(fleet, { from, to: Math.min(from + atOnceMs, range.to) }, tier.ms, step)}
      SETTINGS optimize_on_insert = 1`)
  }
}
