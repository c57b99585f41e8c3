import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Range } from '../../model/range.ts'
import type { Lane } from '../connection/lane.ts'
import { FOLDED_SUCCESSES } from '../span-tables.ts'
import { instant, raw, type Sql, sql, startsWithin } from '../sql.ts'
import { State } from '../state.ts'

/** Migration 011 sets it where format 5 has left summaries in `attempts`. Those have no durations. */
const foldedSuccessesFrom = new State<number>('foldedSuccessesFrom')

const HASHED_ID = 'reinterpretAsFixedString(sipHash64(trace_id, span_id, toUnixTimestamp64Micro(start_time)))'

/** What a summary's identity becomes. The rest of its row stays as it is. */
const COMPACTED: Record<string, string> = {
  start_time: `toDateTime64(toStartOfInterval(start_time, INTERVAL ${BUCKET_MS / 1000} SECOND), 6, 'UTC')`,
  span_id: HASHED_ID,
  trace_id: "toFixedString('', 16)",
  own_correlation_id: "''",
  parent_sequence_id: "''",
  duration_us: '0',
}

const IS_FOLDED_SUCCESS = sql`(folded > 0 AND attempt = 1 AND outcome = 'success')`

/** Inserts Native blocks of attempts, of any format, each row in the table that keeps its kind. */
export type InsertAttempts = (blocks: Buffer[]) => Promise<void>

export async function prepareInsert(lane: Lane): Promise<InsertAttempts> {
  const from = (await foldedSuccessesFrom.read(lane)) ?? 0
  const { names, structure } = await readColumns(lane)
  const compacted = raw(names.map((name) => COMPACTED[name] ?? name).join(', '))
  const isCompacted = sql`(${IS_FOLDED_SUCCESS} AND (start_time >= ${instant(from)} OR folded_durations_ms != ''))`

  return async (blocks) => {
    const insert = (table: string, select: (rows: Sql) => Sql): Promise<void> =>
      lane.insertNative(table, blocks, { structure, select })
    await insert('attempts', (rows) => sql`SELECT * FROM ${rows} WHERE NOT ${isCompacted}`)
    await insert(FOLDED_SUCCESSES, (rows) => sql`SELECT ${compacted} FROM ${rows} WHERE ${isCompacted}`)
  }
}

/** Inserts a range of another store's folded successes, but none that format 5 has left in this one's attempts. */
export async function insertFoldedSuccesses(lane: Lane, blocks: Buffer, { from, to }: Range): Promise<void> {
  const { structure } = await readColumns(lane)
  const stored = sql`
    SELECT ${raw(HASHED_ID)} FROM attempts WHERE ${startsWithin({ from, to: to + BUCKET_MS })} AND ${IS_FOLDED_SUCCESS}`
  await lane.insertNative(FOLDED_SUCCESSES, [blocks], {
    structure,
    select: (rows) => sql`SELECT * FROM ${rows} WHERE span_id NOT IN (${stored})`,
  })
}

async function readColumns(lane: Lane): Promise<{ names: string[]; structure: string }> {
  const described = await lane.query<{ name: string; type: string; default_type: string }>(sql`DESCRIBE attempts`)
  const stored = described.filter(({ default_type }) => default_type !== 'ALIAS' && default_type !== 'MATERIALIZED')
  return {
    names: stored.map(({ name }) => name),
    structure: stored.map(({ name, type }) => `${name} ${type}`).join(', '),
  }
}
