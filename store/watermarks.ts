import type { Database } from './database.ts'
import { deleteRows } from './deletion.ts'
import { second, sql } from './sql.ts'

/** For each kind of data, the time (epoch ms) from which it is whole. They advance, unless a wrong clock put them where they are. */
export interface Watermarks {
  /** Goes ahead of `attempts`: see `Cutoff`. */
  cutoff: number
  attempts: number
  tenSeconds: number
  coarse: number
}

export async function readWatermarks(db: Database): Promise<Watermarks> {
  const rows = await db.query<{ kind: string; time: number }>(
    sql`SELECT splitByChar('@', name)[1] AS kind, toUInt32(max(kept_from)) * 1000 AS time FROM watermarks GROUP BY kind`,
  )
  const stored = Object.fromEntries(rows.map(({ kind, time }) => [kind, time]))
  return { cutoff: 0, attempts: 0, tenSeconds: 0, coarse: 0, ...stored }
}

export async function advanceWatermark(db: Database, name: keyof Watermarks, time: number): Promise<void> {
  await db.insert('watermarks', [{ name, kept_from: time / 1000 }])
}

/** Forgets every watermark beyond a time. The named ones then stand at that time, if they had passed it. */
export async function lowerWatermarks(
  db: Database,
  cluster: string | undefined,
  time: number,
  names: (keyof Watermarks)[],
): Promise<void> {
  const current = await readWatermarks(db)
  // First, so that none is ever missing, and under names of their own, or a merge would keep only the later time.
  await db.insert(
    'watermarks',
    names.filter((name) => current[name] > time).map((name) => ({ name: `${name}@${time}`, kept_from: time / 1000 })),
  )
  await deleteRows(db, cluster, 'watermarks', sql`kept_from > ${second(time)}`)
}
