import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Lane } from '../connection/lane.ts'
import { FOLDED_SUCCESSES } from '../span-tables.ts'
import { instant, raw, type Sql, sql } from '../sql.ts'
import { State } from '../state.ts'

/** Migration 011 sets it where format 5 has left summaries in `attempts`. Those have no durations. */
const foldedSuccessesFrom = new State<number>('foldedSuccessesFrom')

/** What a summary's identity becomes. The rest of its row stays as it is. */
const COMPACTED: Record<string, string> = {
  start_time: `toDateTime64(toStartOfInterval(start_time, INTERVAL ${BUCKET_MS / 1000} SECOND), 6, 'UTC')`,
  span_id: 'reinterpretAsFixedString(sipHash64(trace_id, span_id, toUnixTimestamp64Micro(start_time)))',
  trace_id: "toFixedString('', 16)",
  own_correlation_id: "''",
  parent_sequence_id: "''",
  duration_us: '0',
}

/** Inserts Native blocks of attempts, of any format, each row in the table that keeps its kind. */
export type InsertAttempts = (blocks: Buffer[]) => Promise<void>

export async function prepareInsert(lane: Lane): Promise<InsertAttempts> {
  const from = (await foldedSuccessesFrom.read(lane)) ?? 0
  const described = await lane.query<{ name: string; type: string; default_type: string }>(sql`DESCRIBE attempts`)
  const columns = described.filter(
    (column) => column.default_type !== 'ALIAS' && column.default_type !== 'MATERIALIZED',
  )
  const structure = columns.map(({ name, type }) => `${name} ${type}`).join(', ')
  const compacted = raw(columns.map(({ name }) => COMPACTED[name] ?? name).join(', '))
  const isFoldedSuccess = sql`(folded > 0 AND attempt = 1 AND outcome = 'success'
    AND (start_time >= ${instant(from)} OR folded_durations_ms != ''))`

  return async (blocks) => {
    const insert = (table: string, select: (rows: Sql) => Sql): Promise<void> =>
      lane.insertNative(table, blocks, { structure, select })
    await insert('attempts', (rows) => sql`SELECT * FROM ${rows} WHERE NOT ${isFoldedSuccess}`)
    await insert(FOLDED_SUCCESSES, (rows) => sql`SELECT ${compacted} FROM ${rows} WHERE ${isFoldedSuccess}`)
  }
}
