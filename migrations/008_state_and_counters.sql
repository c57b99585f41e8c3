-- What the store's upkeep remembers between runs, such as how much time it has seen pass.
-- shard by: cityHash64(id)
CREATE TABLE IF NOT EXISTS store_state
(
    id String,
    version UInt64,
    record String
)
ENGINE = ReplacingMergeTree(version)
ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- The Prometheus counters of each series, which outlive a process and the rollups, and never fall.
-- shard by: cityHash64(environment, service, dependency, operation)
CREATE TABLE IF NOT EXISTS counters
(
    environment LowCardinality(String),
    service LowCardinality(String),
    dependency LowCardinality(String),
    operation LowCardinality(String),
    -- The totals before this hour, which are not read from the rollups again.
    settled_until DateTime('UTC'),
    settled Array(UInt64),
    -- The highest totals so far.
    shown Array(UInt64),
    last_active DateTime('UTC'),
    version UInt128 DEFAULT bitShiftLeft(toUInt128(toUInt32(settled_until)), 64) + arraySum(shown)
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (environment, service, dependency, operation)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
