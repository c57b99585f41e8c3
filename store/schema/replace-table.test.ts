import { afterAll, beforeAll, expect, test } from 'vitest'
import { raw, sql } from '../sql.ts'
import { openTestStore } from '../test/open.ts'
import { parseStatements, render } from './render.ts'
import { replaceTable } from './replace-table.ts'

let store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

const LAYOUT = 'PARTITION BY id % 2 ORDER BY id'

/** Makes a table of six rows, and gives what replaces it. */
async function prepare(name) {
  const [first, second] = parseStatements(`-- shard by: id
CREATE TABLE IF NOT EXISTS ${name} (id UInt8, rank UInt8) ENGINE = ReplacingMergeTree ${LAYOUT};
-- shard by: id
CREATE TABLE IF NOT EXISTS ${name}_ranked AS ${name} ENGINE = ReplacingMergeTree(rank) ${LAYOUT};`)
  for (const text of render(first, store.cluster)) await store.upkeep.command(raw(text))
  await insert(name, 1)
  return (db) => replaceTable(db, name, second, store.cluster)
}

const insert = (name, rank) =>
  store.upkeep.insert(
    name,
    [0, 1, 2, 3, 4, 5].map((id) => ({ id, rank })),
  )

async function expectReplaced(name) {
  await insert(name, 0)
  expect(await store.reads.query(sql`SELECT sum(rank) AS kept FROM ${raw(name)} FINAL`)).toEqual([{ kept: 6 }])
  const tables = await store.reads.query(sql`
    SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, ${name}) AND engine != 'Distributed'`)
  expect(tables).toHaveLength(1)
}

/** Runs so many commands, and then waits for `resume`. */
function pausing(commands) {
  let [onPause, resume, run] = [undefined, undefined, 0]
  const paused = new Promise((resolve) => (onPause = resolve))
  const resumed = new Promise((resolve) => (resume = resolve))
  const command = async (statement) => {
    if (run++ === commands) await Promise.all([onPause(), resumed])
    await store.upkeep.command(statement)
  }
  return { db: { query: (query) => store.upkeep.query(query), command }, paused, resume }
}

test.each([0, 1, 2, 3, 4, 5])(
  'a process that stalls after %i steps shows nobody a part of the rows, another finishes, and its waking does no harm',
  async (steps) => {
    const name = `stalled${steps}`
    const replace = await prepare(name)
    const { db, paused, resume } = pausing(steps)
    const stalled = replace(db)
    await paused
    const seen = await store.reads.query(sql`SELECT count() AS rows FROM ${raw(name)}`).catch(() => [{ rows: 6 }])
    expect(seen).toEqual([{ rows: 6 }])
    await replace(store.alerting)
    await expectReplaced(name)
    resume()
    await stalled
    await expectReplaced(name)
  },
)
