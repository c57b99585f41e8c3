-- Dashboard sessions that were signed out before their cookie ran out.
-- shard by: cityHash64(id)
CREATE TABLE IF NOT EXISTS ended_sessions
(
    id String,
    version UInt64,
    expires_ms Int64,
    record String
)
ENGINE = ReplacingMergeTree(version)
ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- When each version of a service was first seen on each day. A minimum is the same however often a span is resent.
-- shard by: cityHash64(environment, service)
CREATE TABLE IF NOT EXISTS service_versions
(
    day Date,
    environment LowCardinality(String),
    service LowCardinality(String),
    service_version String,
    first_seen SimpleAggregateFunction(min, DateTime('UTC'))
)
ENGINE = AggregatingMergeTree
PARTITION BY day
ORDER BY (environment, service, service_version);

-- backfills: service_versions
CREATE MATERIALIZED VIEW IF NOT EXISTS service_version_finder TO service_versions AS
SELECT toDate(start_time) AS day, environment, service, service_version, toDateTime(min(start_time), 'UTC') AS first_seen
FROM attempts
GROUP BY day, environment, service, service_version;
