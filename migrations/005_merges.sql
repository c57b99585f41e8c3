-- Parts of attempts are large and hardly overlap in time, so a vertical merge copies long runs of each column.
-- A look-up reads every column of one granule, which is quickest from a part of one file, or from small blocks.
ALTER TABLE attempts MODIFY SETTING
    enable_vertical_merge_algorithm = 1, min_bytes_for_wide_part = 50000000, min_compress_block_size = 8192;

-- Each rebuild adds a part. Merging more of them at once rewrites each row fewer times.
ALTER TABLE rollup_10s MODIFY SETTING merge_selector_base = 12;
