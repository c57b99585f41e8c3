import type { Database } from './database.ts'
import { sql } from './sql.ts'

/** For each kind of data, the time (epoch ms) from which it is whole. They only advance. */
export interface Watermarks {
  /** Goes ahead of `attempts`: see `Cutoff`. */
  cutoff: number
  attempts: number
  tenSeconds: number
  coarse: number
}

export async function readWatermarks(db: Database): Promise<Watermarks> {
  const rows = await db.query<{ name: string; time: number }>(
    sql`SELECT name, toUInt32(max(kept_from)) * 1000 AS time FROM watermarks GROUP BY name`,
  )
  const stored = Object.fromEntries(rows.map(({ name, time }) => [name, time]))
  return { cutoff: 0, attempts: 0, tenSeconds: 0, coarse: 0, ...stored }
}

export async function advanceWatermark(db: Database, name: keyof Watermarks, time: number): Promise<void> {
  await db.insert('watermarks', [{ name, kept_from: time / 1000 }])
}
