import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { sql } from '../sql.ts'
import { openTestStore } from '../test/open.ts'

test.skipIf(process.env.RETRYLENS_TEST_CLICKHOUSE)(
  "memory that others use in the same cgroup does not count against the engine's limit",
  async () => {
    const store = await openTestStore({ engineMemoryBytes: 768 * 2 ** 20 })
    onTestFinished(() => store.close())
    const held = Buffer.alloc(800 * 2 ** 20, 1)
    await sleep(300)
    const rows = await store.reads.query(sql`
    SELECT value, (SELECT uniqExact(number) FROM numbers(1000000)) AS counted
    FROM system.server_settings WHERE name = 'memory_worker_use_cgroup'`)
    // Under cgroups version 1 the query succeeds either way, so the setting is checked too.
    expect([rows, held.at(-1)]).toEqual([[{ value: '0', counted: 1_000_000 }], 1])
  },
)
