import { setTimeout as sleep } from 'node:timers/promises'
import { SET_ASIDE } from '../damage/parts.ts'
import type { Database } from '../database.ts'
import { holderOf } from '../deletion.ts'
import { systemTable } from '../disk.ts'
import { raw, type Sql, sql } from '../sql.ts'
import { render, type Statement } from './render.ts'

/** A step fails when another process has just taken it, and the next look at the tables shows that. */
const MAX_FAILURES = 8

const previousName = (table: string): string => `${table}_replaced`

export async function isBeingReplaced(db: Database, table: string, cluster: string | undefined): Promise<boolean> {
  const found = await db.query(sql`
    SELECT 1 FROM system.tables WHERE database = currentDatabase() AND name = ${holderOf(previousName(table), cluster)}`)
  return found.length > 0
}

/**
 * Gives a table the version column of the table that `statement` creates, which ALTER cannot do. Its partitions move
 * to the new table as hard links, and that takes its name. Meanwhile no table has the name, so nobody reads half of it.
 *
 * Each step follows from the tables as they stand, so it can be interrupted, or run by several processes at once.
 */
export async function replaceTable(
  db: Database,
  table: string,
  statement: Statement,
  cluster: string | undefined,
): Promise<void> {
  const [, created, version] = /EXISTS (\w+).*?MergeTree\((\w+)\)/s.exec(statement.text) ?? []
  const holder = (name: string): string => holderOf(name, cluster)
  const [current, next, previous] = [holder(table), holder(`${created}`), holder(previousName(table))]
  const onCluster = cluster === undefined ? sql`` : sql`ON CLUSTER ${cluster}`
  const rename = (from: string, to: string): Sql[] => [sql`RENAME TABLE ${raw(from)} TO ${raw(to)} ${onCluster}`]
  const dropEmpty = (name: string): Sql[] => [sql`DROP TABLE IF EXISTS IF EMPTY ${raw(name)} ${onCluster} SYNC`]

  async function nextSteps(): Promise<Sql[]> {
    const tables = await db.query<{ name: string; isNew: number }>(sql`
      SELECT name, match(engine_full, ${String.raw`^\w+\([^)]*\b${version}\)`}) AS isNew FROM system.tables
      WHERE database = currentDatabase() AND name IN ${[current, next, previous]}`)
    const [atCurrent, atNext, atPrevious] = [current, next, previous].map((wanted) =>
      tables.find(({ name }) => name === wanted),
    )
    if (!atPrevious) {
      if (atCurrent?.isNew) return atNext ? dropEmpty(next) : []
      // A Distributed table finds its shards' tables by name, so it stays as it is.
      return atNext ? rename(current, previous) : render(statement, cluster).slice(0, 1).map(raw)
    }
    // A process that had fallen behind has set the finished table aside.
    if (atPrevious.isNew && !atCurrent) return rename(previous, current)

    const partitions = await db.query<{ id: string }>(sql`
      SELECT DISTINCT partition_id AS id FROM ${systemTable('parts', cluster)}
      WHERE database = currentDatabase() AND table = ${previous} AND active AND rows > 0`)
    const target = raw(atNext ? next : current)
    if (partitions.length > 0) {
      return partitions.map(
        ({ id }) => sql`ALTER TABLE ${raw(previous)} ${onCluster} MOVE PARTITION ID ${id} TO TABLE ${target}`,
      )
    }
    if (!atCurrent) return rename(next, current)
    // Parts that are detached, as damaged ones are, cannot move, and would be deleted with their table.
    const detached = await db.query(sql`
      SELECT 1 FROM ${systemTable('detached_parts', cluster)} WHERE database = currentDatabase() AND table = ${previous}`)
    return detached.length > 0 ? rename(previous, holder(table + SET_ASIDE)) : dropEmpty(previous)
  }

  for (let failures = 0; ; ) {
    try {
      const steps = await nextSteps()
      if (steps.length === 0) return
      for (const step of steps) await db.command(step)
    } catch (error) {
      if (++failures > MAX_FAILURES) throw error
      await sleep(2 ** failures * 5)
    }
  }
}
