-- Summaries of first-try successes, which are most of a fleet's rows. They belong to no call, so their IDs are kept only
-- as one hash in span_id, and their start as that of their bucket. A summary may be sent again as it grows, and the
-- largest stands. Each hour is sorted by service, so that reading one service costs no more in a large fleet.
-- A column that is added to attempts must be added here too.
-- shard by: cityHash64(span_id)
CREATE TABLE IF NOT EXISTS folded_successes AS attempts
ENGINE = ReplacingMergeTree(folded)
PARTITION BY toDate(start_time)
PRIMARY KEY (toStartOfHour(start_time), environment, service, start_time)
ORDER BY (toStartOfHour(start_time), environment, service, start_time, span_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Format 5 kept them in attempts, so their resends must still go there. The day to spare is for wrong clocks.
INSERT INTO store_state (id, version, record)
SELECT 'foldedSuccessesFrom', 1,
    concat('{"id":"foldedSuccessesFrom","value":', toString((toUInt32(toStartOfDay(start_time)) + 2 * 86400) * 1000), '}')
FROM attempts WHERE folded > 0 AND attempt = 1 AND outcome = 'success' ORDER BY start_time DESC LIMIT 1;

CREATE MATERIALIZED VIEW IF NOT EXISTS folded_version_finder TO service_versions AS
SELECT toDate(start_time) AS day, environment, service, service_version, toDateTime(min(start_time), 'UTC') AS first_seen
FROM folded_successes
GROUP BY day, environment, service, service_version;

-- The rollups below start empty. They are filled in the background, and read only as far back as they are whole.

-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS rollup_5m AS rollup_10s
ENGINE = ReplacingMergeTree(version)
PARTITION BY toDate(bucket)
ORDER BY (bucket, environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 1024;

ALTER TABLE dirty_buckets ADD COLUMN IF NOT EXISTS rollup_5m SimpleAggregateFunction(max, UInt64);

-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS rollup_1d AS rollup_10s
ENGINE = ReplacingMergeTree(version)
PARTITION BY toStartOfMonth(bucket)
ORDER BY (bucket, environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 1024;

-- What rollup_1d still owes. `marked` is the version of the hour's newest rebuild. See dirty_buckets.
-- shard by: toUInt32(bucket)
CREATE TABLE IF NOT EXISTS dirty_hours
(
    bucket DateTime('UTC'),
    marked SimpleAggregateFunction(max, UInt64),
    rollup_1d SimpleAggregateFunction(max, UInt64),
    touched SimpleAggregateFunction(max, DateTime('UTC')) DEFAULT now()
)
ENGINE = AggregatingMergeTree
ORDER BY bucket
TTL touched + INTERVAL 10 MINUTE DELETE WHERE marked <= rollup_1d
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Each rollup again, with a dependency's operations taken together. `operation` is empty.
-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS edges_10s AS rollup_10s
ENGINE = ReplacingMergeTree(version)
PARTITION BY toDate(bucket)
ORDER BY (bucket, environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, merge_selector_base = 12;

-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS edges_1m AS rollup_10s
ENGINE = ReplacingMergeTree(version)
PARTITION BY toStartOfMonth(bucket)
ORDER BY (bucket, environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 1024;

-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS edges_5m AS rollup_10s
ENGINE = ReplacingMergeTree(version)
PARTITION BY toDate(bucket)
ORDER BY (bucket, environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 1024;

-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS edges_1h AS rollup_10s
ENGINE = ReplacingMergeTree(version)
PARTITION BY toStartOfMonth(bucket)
ORDER BY (bucket, environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 1024;

-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS edges_1d AS rollup_10s
ENGINE = ReplacingMergeTree(version)
PARTITION BY toStartOfMonth(bucket)
ORDER BY (bucket, environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, index_granularity = 1024;
