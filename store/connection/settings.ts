import type { Settings } from './engine.ts'

const MIB = 1024 * 1024

export const QUERY_LIMITS = { seconds: 20, memoryMib: 256, rows: 200_000 } as const

/** How long a server may take over a request. Each of the server's own waits is shorter, so that it says what failed. */
export const REQUEST_TIMEOUT_MS = 120_000

/** Defaults differ between ClickHouse versions, and a user's profile can change them, so all that we rely on is pinned. */
const PINNED: Settings = {
  session_timezone: 'UTC',
  async_insert: 0,
  output_format_json_quote_64bit_integers: 0,
  output_format_json_quote_denormals: 0,
  date_time_input_format: 'best_effort',
  // Otherwise a day of more than 50 GB could never expire.
  max_partition_size_to_drop: 0,
  // A row's key includes its partition's time, so FINAL need not compare partitions.
  do_not_merge_across_partitions_select_final: 1,
  // Only conditions on a table's key move, and all copies of a row agree on those.
  optimize_move_to_prewhere_if_final: 1,
  max_partitions_per_insert_block: 0,
  max_query_size: 16 * MIB,
  max_ast_elements: 1_000_000,
  // Our queries are short and ever changing: compiling, or starting threads to format, costs more than it saves.
  output_format_parallel_formatting: 0,
  compile_expressions: 0,
  compile_aggregate_expressions: 0,
  compile_sort_description: 0,
  max_bytes_before_external_group_by: 128 * MIB,
  max_bytes_before_external_sort: 128 * MIB,
  // In ClickHouse Cloud and on replicas, a read must see what another process has had acknowledged.
  select_sequential_consistency: 1,
}

const LIMITED: Settings = {
  max_execution_time: QUERY_LIMITS.seconds,
  max_memory_usage: QUERY_LIMITS.memoryMib * MIB,
  // Each thread has buffers of its own, and a large server's dozens would use up that memory.
  max_threads: 4,
}

/** Spends the least CPU and memory rather than the least time. */
const BACKGROUND: Settings = {
  max_threads: 1,
  input_format_parallel_parsing: 0,
  // Every reader removes duplicates, so inserts need not.
  optimize_on_insert: 0,
  // However much is inserted, it goes in as parts that fit in memory.
  min_insert_block_size_bytes: 64 * MIB,
}

export const LANE_SETTINGS = {
  writes: { ...PINNED, ...BACKGROUND },
  upkeep: { ...PINNED, ...BACKGROUND },
  alerting: { ...PINNED, ...LIMITED },
  reads: { ...PINNED, ...LIMITED, max_result_rows: QUERY_LIMITS.rows },
} satisfies Record<string, Settings>

/**
 * From ClickHouse 26.5. A query reads several tiers, and each stream that is open has buffers and a hash table of its
 * own. With many, it passes the limit at which grouping goes to disk, and takes twenty times as long.
 */
export const FEW_STREAMS: Settings = { max_streams_for_union_step_to_max_threads_ratio: 1 }

/** What the embedded engine does by default, and a server's version or profile could change without any error. */
export const SERVER_SETTINGS: Settings = {
  // Later versions keep this one's defaults for all that is not named here.
  compatibility: '26.7',
  // Otherwise an error in mid-answer would follow a 200.
  wait_end_of_query: 1,

  // Answers are whole and current, or they fail.
  use_query_cache: 0,
  use_query_condition_cache: 0,
  limit: 0,
  offset: 0,
  read_overflow_mode: 'throw',
  result_overflow_mode: 'throw',
  timeout_overflow_mode: 'throw',
  group_by_overflow_mode: 'throw',
  sort_overflow_mode: 'throw',
  set_overflow_mode: 'throw',
  join_overflow_mode: 'throw',
  distinct_overflow_mode: 'throw',
  enable_parallel_replicas: 0,
  use_skip_indexes_if_final_exact_mode: 1,

  // Inserts are whole, or they fail.
  input_format_allow_errors_num: 0,
  input_format_allow_errors_ratio: 0,
  input_format_defaults_for_omitted_fields: 1,
  materialized_views_ignore_errors: 0,
  deduplicate_blocks_in_dependent_materialized_views: 1,
  // Otherwise each shard rolls up its own attempts, and keeps a part of each row.
  parallel_distributed_insert_select: 0,

  // SQL means what it was written to mean.
  enable_analyzer: 1,
  final: 0,
  prefer_column_name_to_alias: 0,
  join_use_nulls: 0,
  join_default_strictness: 'ALL',
  group_by_use_nulls: 0,
  transform_null_in: 0,
  cast_keep_nullable: 0,
  data_type_default_nullable: 0,
  aggregate_functions_null_for_empty: 0,
  empty_result_for_aggregation_by_empty_set: 0,
  count_distinct_implementation: 'uniqExact',
  asterisk_include_alias_columns: 0,
  asterisk_include_materialized_columns: 0,
  date_time_output_format: 'simple',
  output_format_json_quote_64bit_floats: 0,
}

/** Makes a cluster behave as one server does: an acknowledged insert is on a majority, and every read sees it. */
export const CLUSTER_SETTINGS: Settings = {
  distributed_foreground_insert: 1,
  insert_quorum: 'auto',
  insert_quorum_parallel: 0,
  insert_quorum_timeout: REQUEST_TIMEOUT_MS / 4,
  distributed_product_mode: 'global',
  distributed_group_by_no_merge: 0,
  optimize_skip_unused_shards: 0,
  skip_unavailable_shards: 0,
  // A read that a lagging replica refused must be able to land on another.
  prefer_localhost_replica: 0,
  load_balancing: 'random',
  // A node that is down runs the statement when it returns.
  distributed_ddl_output_mode: 'throw_only_active',
  distributed_ddl_task_timeout: REQUEST_TIMEOUT_MS / 2000,
  alter_sync: 1,
}
