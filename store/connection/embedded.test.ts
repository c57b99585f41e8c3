import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { sql } from '../sql.ts'
import { scratchDir } from '../test/open.ts'
import { openEmbedded } from './embedded.ts'
import { Lane } from './lane.ts'

const dataDir = scratchDir()
let engine
let lane
beforeAll(async () => {
  engine = await openEmbedded(dataDir, 768 * 2 ** 20)
  lane = await Lane.open(engine, {}, 1)
})
afterAll(() => engine.close().then(() => rmSync(dataDir, { recursive: true })))

test('an insert whose file cannot be written whole gives its space back', async () => {
  function* untilFull() {
    yield Buffer.alloc(1000)
    throw new Error('no space left')
  }
  await expect(lane.insertNative('attempts', untilFull())).rejects.toThrow('no space left')
  expect(readdirSync(join(dataDir, 'staging'))).toEqual([])
})

test("memory that others use in the same cgroup does not count against the engine's limit", async () => {
  const held = Buffer.alloc(800 * 2 ** 20, 1)
  await sleep(300)
  const rows = await lane.query(sql`
    SELECT value, (SELECT uniqExact(number) FROM numbers(1000000)) AS counted
    FROM system.server_settings WHERE name = 'memory_worker_use_cgroup'`)
  // Under cgroups version 1 the query succeeds either way, so the setting is checked too.
  expect([rows, held.at(-1)]).toEqual([[{ value: '0', counted: 1_000_000 }], 1])
})
