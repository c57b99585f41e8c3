ALTER TABLE attempts
    ADD COLUMN IF NOT EXISTS library_version LowCardinality(String) CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS inferred Bool CODEC(ZSTD(1)),
    -- On a summary: the sum of its attempts' waits, and their durations as `milliseconds:count` pairs.
    ADD COLUMN IF NOT EXISTS folded_wait_ms Nullable(Float64) CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS folded_durations_ms String CODEC(ZSTD(1)),
    -- How long all the row's attempts waited.
    ADD COLUMN IF NOT EXISTS waited_ms Float64 ALIAS ifNull(folded_wait_ms, ifNull(backoff_ms, 0) * greatest(folded, 1));

ALTER TABLE rollup_10s ADD COLUMN IF NOT EXISTS inferred UInt64 CODEC(T64, LZ4);
ALTER TABLE rollup_1m ADD COLUMN IF NOT EXISTS inferred UInt64 CODEC(T64, LZ4);
ALTER TABLE rollup_1h ADD COLUMN IF NOT EXISTS inferred UInt64 CODEC(T64, LZ4);

-- Retries that did not say how long they waited. For rows that are already there, only a row with no wait at all shows it.
ALTER TABLE rollup_10s
    ADD COLUMN IF NOT EXISTS untimed UInt64 DEFAULT if(waited_ms = 0 AND empty(backoff_bins), attempts - calls, 0) CODEC(T64, LZ4);
ALTER TABLE rollup_1m
    ADD COLUMN IF NOT EXISTS untimed UInt64 DEFAULT if(waited_ms = 0 AND empty(backoff_bins), attempts - calls, 0) CODEC(T64, LZ4);
ALTER TABLE rollup_1h
    ADD COLUMN IF NOT EXISTS untimed UInt64 DEFAULT if(waited_ms = 0 AND empty(backoff_bins), attempts - calls, 0) CODEC(T64, LZ4);
