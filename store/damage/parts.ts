import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Range } from '../../model/range.ts'
import { stableId } from '../../model/stable-id.ts'
import { DAY_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { tierNamed } from '../rollup/tiers.ts'
import { raw, type Sql, sql } from '../sql.ts'
import { engineErrorOf } from './errors.ts'
import type { Damage } from './record.ts'

/** Ends the name of a table that a migration has replaced, and that is kept only for its detached parts. */
export const SET_ASIDE = '_set_aside'

export interface Part {
  table: string
  name: string
  path: string
  rows: number
  bytes: number
  /** When it was written, and the time that its rows are about, in epoch ms. Both ends are 0 in a table without times. */
  writtenAt: number
  from: number
  to: number
}

/** Smallest first. A replicated table is left out: ClickHouse fetches a damaged part again from another replica. */
export function listParts(db: Database, where: Sql = sql`1`): Promise<Part[]> {
  return db.query(sql`
    SELECT table, name, path, rows, bytes_on_disk AS bytes, toUInt32(modification_time) * 1000 AS writtenAt,
      toUInt32(min_time) * 1000 AS from, if(from = 0, 0, toUInt32(max_time) * 1000 + 1000) AS to
    FROM system.parts
    WHERE database = currentDatabase() AND active AND rows > 0 AND NOT match(engine, '^(Replicated|Shared)') AND ${where}
    ORDER BY bytes`)
}

/** Reads the whole part against its checksums, and gives what is wrong with it. */
export async function faultOf(db: Database, { table, name }: Part): Promise<string | undefined> {
  try {
    const [result] = await db.query<{ is_passed: number; message: string }>(
      sql`CHECK TABLE ${raw(table)} PART ${name} SETTINGS check_query_single_value_result = 0`,
    )
    return result?.is_passed === 0 ? result.message : undefined
  } catch (error) {
    // It has been merged away.
    if (engineErrorOf(error).type === 'NO_SUCH_DATA_PART') return undefined
    throw error
  }
}

/** The parts that the engine itself set aside when it could not load them, as after a truncation. */
export async function readUnloaded(db: Database, isLocal: boolean): Promise<Damage[]> {
  const parts = await db.query<{ source: string; name: string; path: string; partition: string | null }>(sql`
    SELECT replaceOne(table, ${SET_ASIDE}, '') AS source, name, path, partition_id AS partition FROM system.detached_parts
    WHERE database = currentDatabase() AND startsWith(reason, 'broken')`)
  return Promise.all(
    parts.map(async ({ source, name, path, partition }): Promise<Damage> => {
      const read = async (file: string): Promise<Buffer | undefined> =>
        isLocal ? readFile(join(path, file)).catch(() => undefined) : undefined
      const count = (await read('count.txt'))?.toString() ?? ''
      const whole = rangeOfPartition(source, partition ?? '')
      return {
        id: stableId(source, name),
        foundAt: Date.now(),
        source,
        rows: /^\d+$/.test(count) ? Number(count) : null,
        range: whole && (narrowed(whole, await read('minmax_start_time.idx')) ?? whole),
        state: 'repairing',
        setAside: path,
      }
    }),
  )
}

function rangeOfPartition(table: string, id: string): Range | null {
  if (!/^\d{8}$/.test(id)) return null
  const from = Date.parse(`${id.slice(0, 4)}-${id.slice(4, 6)}-${id.slice(6)}`)
  const isByMonth = tierNamed(table)?.expiry === 'coarse'
  return { from, to: isByMonth ? new Date(from).setUTCMonth(new Date(from).getUTCMonth() + 1) : from + DAY_MS }
}

/** A part of `attempts` keeps its first and last start, in microseconds. That file may be the damaged one. */
function narrowed(day: Range, minMax: Buffer | undefined): Range | undefined {
  if (minMax?.length !== 16) return undefined
  const [from = 0, last = 0] = [0, 8].map((offset) => Number(minMax.readBigInt64LE(offset) / 1000n))
  return day.from <= from && from <= last && last < day.to ? { from, to: last + 1 } : undefined
}
