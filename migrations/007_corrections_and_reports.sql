-- A failed attempt may come first as `failure`, and again with its real outcome. The settled row stands, whichever
-- came last. Rows stored before now get the value as they are read.
ALTER TABLE attempts ADD COLUMN IF NOT EXISTS settled UInt8 MATERIALIZED outcome != 'failure' CODEC(ZSTD(1));

-- A view would follow the old table.
DROP VIEW IF EXISTS attempt_indexer;

-- replaces: attempts
-- shard by: cityHash64(span_id)
CREATE TABLE IF NOT EXISTS attempts_settled AS attempts
ENGINE = ReplacingMergeTree(settled)
PARTITION BY toDate(start_time)
PRIMARY KEY start_time
ORDER BY (start_time, span_id, trace_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, merge_selector_base = 32,
    enable_vertical_merge_algorithm = 1, min_bytes_for_wide_part = 50000000, min_compress_block_size = 8192;

-- Hash 0 stands for no ID. A first-try success is a whole sequence, so no look-up needs to find it by its sequence ID.
CREATE MATERIALIZED VIEW IF NOT EXISTS attempt_index_view TO attempt_index AS
SELECT id_hash, toDateTime(start_time, 'UTC') AS second
FROM attempts
ARRAY JOIN [
    greatest(toUInt32(cityHash64(trace_id)), 1),
    if(own_correlation_id = '', 0, greatest(toUInt32(cityHash64(own_correlation_id)), 1)),
    if(parent_sequence_id = '', 0, greatest(toUInt32(cityHash64(parent_sequence_id)), 1)),
    if(attempt = 1 AND outcome = 'success', 0, greatest(toUInt32(cityHash64(if(own_sequence_id = '', lower(hex(span_id)), own_sequence_id))), 1))
] AS id_hash
WHERE folded = 0 AND id_hash != 0;

-- What a service's processes say of themselves, one value a row. They keep saying it, so a row that expires too
-- early comes back.
-- shard by: cityHash64(environment, service)
CREATE TABLE IF NOT EXISTS process_reports
(
    environment LowCardinality(String),
    service LowCardinality(String),
    attribute LowCardinality(String),
    value String,
    seen DateTime('UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (environment, service, attribute, value)
TTL seen + INTERVAL 30 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- How far each sender's clock is from ours. The row with an empty sender stands for all that are on time.
-- shard by: cityHash64(environment, service)
CREATE TABLE IF NOT EXISTS sender_clocks
(
    environment LowCardinality(String),
    service LowCardinality(String),
    sender String,
    offset_ms Int64,
    seen DateTime('UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (environment, service, sender)
TTL seen + INTERVAL 1 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- What each collector refused in each minute.
-- shard by: collector
CREATE TABLE IF NOT EXISTS refusals
(
    collector UInt64,
    reason LowCardinality(String),
    minute DateTime('UTC'),
    requests UInt64,
    spans UInt64,
    since UInt64,
    until UInt64
)
ENGINE = ReplacingMergeTree(requests)
ORDER BY (minute, collector, reason)
TTL minute + INTERVAL 1 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Stored data that was found damaged, and what became of it, as JSON records.
-- shard by: cityHash64(id)
CREATE TABLE IF NOT EXISTS damage
(
    id String,
    version UInt64,
    record String
)
ENGINE = ReplacingMergeTree(version)
ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
