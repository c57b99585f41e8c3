import { sumOf } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import type { Database } from '../database.ts'
import { TIERS } from '../rollup/tiers.ts'
import { raw, type Sql, sql } from '../sql.ts'
import { isPassing } from './errors.ts'
import type { Part } from './parts.ts'

const SORTED_BY = new Map([['attempts', sql`start_time`], ...TIERS.map(({ table }) => [table, sql`bucket`] as const)])
/** A read that fails on a checksum takes seconds, so the damage is closed in on in few, wide steps. */
const BRANCHES = 128

/** Rows of a part by their offsets, with the times of the first and last if they could be read. */
interface Run {
  first: number
  end: number
  times: Range | undefined
}

/** Copies what can be read of a damaged part back into its table, which keeps one row for each key. Gives the rest. */
export async function salvage(db: Database, part: Part): Promise<{ rows: number; range: Range | null }> {
  const table = raw(part.table)
  const sortedBy = SORTED_BY.get(part.table)
  const time = sortedBy === undefined ? sql`0` : sql`toUInt32(${sortedBy}) * 1000`
  const rowsOf = (first: number, end: number): Sql => {
    const offsets = sql`AND _part_offset >= ${first} AND _part_offset < ${end}`
    return sql`FROM ${table} WHERE _part = ${part.name} ${end - first < part.rows ? offsets : sql``}`
  }
  const runs: Run[] = []

  // Reading comes apart from the inserts, so that a full disk is never taken for damage.
  async function probe(granules: number[], offset: number): Promise<void> {
    const step = Math.ceil(granules.length / BRANCHES)
    for (let at = 0, first = offset; at < granules.length; at += step) {
      const some = granules.slice(at, at + step)
      const end = first + sumOf(some, (rows) => rows)
      const [read] = await db
        .query<Range & { count: number }>(
          sql`SELECT count() AS count, min(${time}) AS from, max(${time}) AS to ${rowsOf(first, end)} AND NOT ignore(*)`,
        )
        .catch(noneIfDamaged)
      const times = read?.count === end - first ? read : undefined
      const last = runs.at(-1)
      if (!times && some.length > 1) await probe(some, first)
      else if (times && last?.times) Object.assign(last, { end, times: { from: last.times.from, to: times.to } })
      else runs.push({ first, end, times })
      first = end
    }
  }

  const granules = await db
    .query<{ rows: number }>(sql`
      SELECT rows_in_granule AS rows FROM mergeTreeIndex(currentDatabase(), ${table})
      WHERE part_name = ${part.name} AND rows > 0 ORDER BY mark_number`)
    .catch(noneIfDamaged)
  await probe(granules.length === 0 ? [part.rows] : granules.map(({ rows }) => rows), 0)
  for (const { first, end, times } of runs)
    if (times) await db.command(sql`INSERT INTO ${table} SELECT * ${rowsOf(first, end)}`)

  const rows = sumOf(runs, ({ first, end, times }) => (times ? 0 : end - first))
  if (rows === 0 || part.from === 0) return { rows, range: null }
  // Where a table is sorted by time, the readable rows on either side say when the unreadable ones were.
  const [before, after] = sortedBy === undefined ? [] : [runs[0]?.times, runs.at(-1)?.times]
  return { rows, range: { from: before?.to ?? part.from, to: after ? after.from + 1000 : part.to } }
}

const noneIfDamaged = (error: unknown): Promise<never> | [] => (isPassing(error) ? Promise.reject(error) : [])
