-- Parts of attempts are large and hardly overlap in time, so a vertical merge copies long runs of each column.
ALTER TABLE attempts MODIFY SETTING enable_vertical_merge_algorithm = 1;

-- Each rebuild adds a part. Merging more of them at once rewrites each row fewer times.
ALTER TABLE rollup_10s MODIFY SETTING merge_selector_base = 12;
