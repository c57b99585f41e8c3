import { type Sql, sql } from '../sql.ts'

/**
 * A relation of the retries among `attempts` whose spans give no wait, and whose attempt before is there too. It has
 * their `start_time`, and the gap since that attempt as `wait_ms`.
 */
export function derivedWaits(attempts: Sql): Sql {
  return sql`(
    SELECT start_time, greatest(start_us - previous_end_us, 0) / 1000 AS wait_ms
    FROM (
      SELECT attempt, backoff_ms, start_time, toUnixTimestamp64Micro(start_time) AS start_us,
        lagInFrame(attempt) OVER call AS previous, lagInFrame(start_us + toInt64(duration_us)) OVER call AS previous_end_us
      FROM ${attempts} WHERE folded = 0 AND (attempt > 1 OR outcome != 'success')
      WINDOW call AS (PARTITION BY cityHash64(environment, service, sequence_id, own_correlation_id) ORDER BY start_time)
    )
    WHERE attempt > 1 AND previous = attempt - 1 AND backoff_ms IS NULL
  )`
}
