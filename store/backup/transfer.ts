import type { Range } from '../../model/range.ts'
import { COMBINED_COLUMNS, combineShards } from '../cluster/combine.ts'
import type { Store } from '../index.ts'
import { rebuildShortcuts } from '../rollup/rebuild.ts'
import { BUCKET, timeWithin } from '../rollup/source.ts'
import { tierNamed } from '../rollup/tiers.ts'
import { FOLDED_SUCCESSES } from '../span-tables.ts'
import { raw, sql } from '../sql.ts'
import { insertFoldedSuccesses, prepareInsert } from '../write/insert.ts'
import { type Chunk, shareOf, timeColumn } from './plan.ts'

/** Far above a planned chunk: it only stops a request for everything at once from filling the memory. */
const MAX_CHUNK_BYTES = 256 * 2 ** 20

/** A chunk's rows as Native blocks, which any mode loads by column name. */
export function exportChunk(
  { reads }: Pick<Store, 'reads'>,
  { table, from, to, share = 0, shares }: Omit<Chunk, 'rows'>,
): Promise<Buffer> {
  const time = timeColumn(table)
  let where = shares === undefined ? sql`1` : sql`${shareOf(shares)} = ${share}`
  if (time !== undefined && from !== undefined && to !== undefined) where = timeWithin(raw(time), { from, to })
  return reads.selectNative(sql`
    SELECT * FROM ${raw(table)} FINAL WHERE ${where} SETTINGS max_result_rows = 0, max_result_bytes = ${MAX_CHUNK_BYTES}`)
}

/** Every table keeps one row per key, so loading a chunk again changes nothing. */
export async function importChunk(store: Store, { table, from, to }: Chunk, blocks: Buffer): Promise<void> {
  if (blocks.length === 0) return
  if (from === undefined || to === undefined) return store.upkeep.insertNative(table, [blocks])
  const tier = tierNamed(table)
  if (tier) {
    await importRollups(store, table, blocks)
    return rebuildShortcuts(store.upkeep, tier, await bucketsIn(store, table, { from, to }))
  }
  if (table === FOLDED_SUCCESSES) await insertFoldedSuccesses(store.upkeep, blocks, { from, to })
  else await (await prepareInsert(store.upkeep))([blocks])
  await store.writer.markStored(from, to)
  await store.rollups.catchUp()
}

async function bucketsIn({ upkeep }: Store, table: string, range: Range): Promise<number[]> {
  const rows = await upkeep.query<{ start: number }>(sql`
    SELECT DISTINCT toUInt32(bucket) * 1000 AS start FROM ${raw(table)}
    WHERE ${timeWithin(BUCKET, range)} ORDER BY start`)
  return rows.map(({ start }) => start)
}

/** A backup of a cluster may hold a row in parts, of which a plain insert would keep only one. */
async function importRollups({ upkeep }: Store, table: string, blocks: Buffer): Promise<void> {
  const columns = await upkeep.query<{ name: string; type: string }>(sql`DESCRIBE ${raw(table)}`)
  await upkeep.insertNative(`${table} (${COMBINED_COLUMNS.text})`, [blocks], {
    structure: columns.map(({ name, type }) => `${name} ${type}`).join(', '),
    select: combineShards,
  })
}
