import type { Database } from '../database.ts'
import { deleteRows } from '../deletion.ts'
import { BUCKET, timeWithin } from '../rollup/source.ts'
import { TIERS } from '../rollup/tiers.ts'
import { readRuns } from '../runs.ts'
import { raw, second, sql } from '../sql.ts'
import { State } from '../state.ts'
import { COMBINED_COLUMNS, combineShards } from './combine.ts'

/** The number of shards over which the rollups are known to lie as their key says. */
const mendedFor = new State<number>('shards')

/**
 * Puts each rollup row whole on the shard that its key names, where a rebuild replaces it. A row elsewhere would be
 * added to the rebuilt one. Version 0.1.0 left a part of each row on every shard, and a new shard changes what keys name.
 *
 * It must finish before any rebuild, and is safe to interrupt.
 */
export async function mendShards(db: Database, cluster: string | undefined): Promise<void> {
  if (cluster === undefined) return
  const [{ shards = 1 } = {}] = await db.query<{ shards: number }>(
    sql`SELECT shardCount() AS shards FROM migrations LIMIT 1`,
  )
  if (shards === ((await mendedFor.read(db)) ?? 1)) return
  for (const { table } of TIERS) await mendTable(db, cluster, table)
  await mendedFor.write(db, shards)
}

async function mendTable(db: Database, cluster: string, table: string): Promise<void> {
  const partitions = await db.query<{ first: number; last: number; next: number }>(sql`
    SELECT toUInt32(min(bucket)) * 1000 AS first, toUInt32(max(bucket)) * 1000 AS last, max(version) + 1 AS next
    FROM ${raw(table)} GROUP BY _partition_id ORDER BY first DESC`)
  for (const { first, last, next } of partitions) {
    const inPartition = sql`bucket BETWEEN ${second(first)} AND ${second(last)}`
    for (const { from, to } of await readRuns(db, table, sql`bucket`, inPartition)) {
      const rows = sql`${raw(table)} FINAL WHERE ${timeWithin(BUCKET, { from, to })}`
      await db.command(sql`INSERT INTO ${raw(table)} (${COMBINED_COLUMNS}) ${combineShards(rows, sql`${next}`)}`)
    }
    await deleteRows(db, cluster, table, sql`${inPartition} AND version < ${next}`)
  }
}
