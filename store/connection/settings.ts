import type { Settings } from './engine.ts'

const MIB = 1024 * 1024

export const QUERY_LIMITS = { seconds: 20, memoryMib: 256, rows: 200_000 } as const

/** Defaults differ between ClickHouse versions, so all that we rely on is pinned. */
const PINNED: Settings = {
  session_timezone: 'UTC',
  async_insert: 0,
  output_format_json_quote_64bit_integers: 0,
  output_format_json_quote_denormals: 0,
  date_time_input_format: 'best_effort',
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

/** Makes a cluster behave as one server does: an acknowledged insert is on a majority, and every read sees it. */
export const CLUSTER_SETTINGS: Settings = {
  distributed_foreground_insert: 1,
  insert_quorum: 'auto',
  insert_quorum_parallel: 0,
  distributed_product_mode: 'global',
}
