-- One row per span. The sorting key is the span's identity, so FINAL sees a resent span once.
-- shard by: cityHash64(span_id)
CREATE TABLE IF NOT EXISTS attempts
(
    start_time DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    span_id FixedString(8) CODEC(NONE),
    trace_id FixedString(16) CODEC(LZ4),
    duration_us UInt64 CODEC(T64, LZ4),

    environment LowCardinality(String),
    service LowCardinality(String) CODEC(ZSTD(1)),
    dependency LowCardinality(String) CODEC(ZSTD(1)),
    operation LowCardinality(String) CODEC(ZSTD(1)),
    service_version LowCardinality(String) CODEC(ZSTD(1)),
    library LowCardinality(String) CODEC(ZSTD(1)),

    -- Empty where the ID is the usual one, which the two aliases then supply.
    own_sequence_id String CODEC(ZSTD(1)),
    own_correlation_id String CODEC(ZSTD(1)),
    sequence_id String ALIAS if(own_sequence_id = '', lower(hex(span_id)), own_sequence_id),
    correlation_id String ALIAS if(own_correlation_id = '', lower(hex(trace_id)), own_correlation_id),
    parent_sequence_id String CODEC(ZSTD(1)),

    attempt UInt32 CODEC(T64, LZ4),
    -- 0 where unknown.
    max_attempts UInt32 CODEC(T64, LZ4),
    -- 0 for a single attempt. Otherwise the row is a summary of that many, and in no sequence.
    folded UInt32 CODEC(T64, LZ4),
    weight UInt32 ALIAS greatest(folded, 1),

    outcome Enum8('success' = 0, 'retry' = 1, 'gave_up' = 2, 'failure' = 3) CODEC(ZSTD(1)),
    stop_reason Enum8('' = 0, 'permanent' = 1, 'not_idempotent' = 2, 'max_attempts' = 3, 'time_budget' = 4, 'quota' = 5, 'nested' = 6, 'aborted' = 7, 'unknown' = 8) CODEC(ZSTD(1)),
    error_class Enum8('' = 0, 'transient' = 1, 'timeout' = 2, 'throttle' = 3, 'permanent' = 4, 'unknown' = 5) CODEC(ZSTD(1)),
    error_type LowCardinality(String) CODEC(ZSTD(1)),
    error_message String CODEC(ZSTD(1)),
    -- 0 where there was no HTTP response.
    status_code UInt32 CODEC(T64, LZ4),

    backoff_ms Nullable(Float32) CODEC(ZSTD(1)),
    planned_backoff_ms Nullable(Float32) CODEC(ZSTD(1)),
    retry_after_ms Nullable(Float32) CODEC(ZSTD(1)),
    idempotent Enum8('unknown' = 0, 'yes' = 1, 'no' = 2) CODEC(ZSTD(1)),
    idempotency_key_hash String CODEC(ZSTD(1)),
    quota_available Nullable(Float32) CODEC(ZSTD(1)),
    quota_capacity Nullable(Float32) CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(start_time)
PRIMARY KEY start_time
ORDER BY (start_time, span_id, trace_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    -- Parts hardly overlap in time, so many of them cost a query little, while each round of merging rewrites every row.
    merge_selector_base = 32, enable_vertical_merge_algorithm = 0;

-- Says in which seconds an ID occurs. A collision only costs a look-up one more second to read.
-- shard by: id_hash
CREATE TABLE IF NOT EXISTS attempt_index
(
    id_hash UInt32 CODEC(Delta, ZSTD(1)),
    second DateTime('UTC') CODEC(T64, LZ4)
)
ENGINE = ReplacingMergeTree
PARTITION BY toDate(second)
PRIMARY KEY id_hash
ORDER BY (id_hash, second)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    merge_selector_base = 10, index_granularity = 4096, min_compress_block_size = 16384;

-- Hash 0 stands for no ID. A first-try success is a whole sequence, so no look-up needs to find it by its sequence ID.
CREATE MATERIALIZED VIEW IF NOT EXISTS attempt_indexer TO attempt_index AS
SELECT id_hash, toDateTime(start_time, 'UTC') AS second
FROM attempts
ARRAY JOIN [
    greatest(toUInt32(cityHash64(trace_id)), 1),
    if(own_correlation_id = '', 0, greatest(toUInt32(cityHash64(own_correlation_id)), 1)),
    if(parent_sequence_id = '', 0, greatest(toUInt32(cityHash64(parent_sequence_id)), 1)),
    if(attempt = 1 AND outcome = 'success', 0, greatest(toUInt32(cityHash64(if(own_sequence_id = '', lower(hex(span_id)), own_sequence_id))), 1))
] AS id_hash
WHERE folded = 0 AND id_hash != 0;
