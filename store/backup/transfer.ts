import { COMBINED_COLUMNS, combineShards } from '../cluster/combine.ts'
import type { Store } from '../index.ts'
import { raw, second, sql, startsWithin } from '../sql.ts'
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
  if (time !== undefined && from !== undefined && to !== undefined) {
    where =
      table === 'attempts' ? startsWithin({ from, to }) : sql`bucket >= ${second(from)} AND bucket < ${second(to)}`
  }
  return reads.selectNative(sql`
    SELECT * FROM ${raw(table)} FINAL WHERE ${where} SETTINGS max_result_rows = 0, max_result_bytes = ${MAX_CHUNK_BYTES}`)
}

/** Every table keeps one row per key, so loading a chunk again changes nothing. */
export async function importChunk(store: Store, { table, from, to }: Chunk, blocks: Buffer): Promise<void> {
  if (blocks.length === 0) return
  if (timeColumn(table) === 'bucket') return importRollups(store, table, blocks)
  await store.upkeep.insertNative(table, [blocks])
  if (table !== 'attempts' || from === undefined || to === undefined) return
  await store.writer.markStored(from, to)
  await store.rollups.catchUp()
}

/** A backup of a cluster may hold a row in parts, of which a plain insert would keep only one. */
async function importRollups({ upkeep }: Store, table: string, blocks: Buffer): Promise<void> {
  const columns = await upkeep.query<{ name: string; type: string }>(sql`DESCRIBE ${raw(table)}`)
  await upkeep.insertNative(`${table} (${COMBINED_COLUMNS.text})`, [blocks], {
    structure: columns.map(({ name, type }) => `${name} ${type}`).join(', '),
    select: combineShards,
  })
}
