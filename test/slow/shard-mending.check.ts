import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { backUpStore, restore } from '../../cli/backup/run.ts'
import { DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import { mendShards } from '../../store/cluster/mend.ts'
import { openStore, type Store, type StoreOptions } from '../../store/index.ts'
import { Expiry } from '../../store/retention.ts'
import { sql } from '../../store/sql.ts'
import { record, scratchDir } from '../../store/test/open.ts'
import { startTestServer, type TestServer } from '../../store/test/server.ts'
import { outsideProgram } from '../outside.ts'

describe.skipIf(!outsideProgram('python3'))('rollups that each shard wrote a part of', () => {
  const [recent, expired] = [2, 40].map((days) => floorTo(Date.now() - days * DAY_MS, HOUR_MS))
  const attemptsAt = (time, length) =>
    Array.from({ length }, (_, index) => ({ time, operation: `op-${index % 4}`, durationUs: 1000 * (index + 1) }))
  const figures = async (reader = store) => {
    const ranges = [10_000, 60_000, HOUR_MS].flatMap((stepMs) => [recent, expired].map((from) => ({ from, stepMs })))
    const answers = ranges.map(({ from, stepMs }) =>
      reader.figures({ from, to: from + HOUR_MS, stepMs, percentiles: true }),
    )
    return (await Promise.all(answers)).map(({ rows }) => rows[0])
  }
  const hourRows = async () => (await store.reads.query(sql`SELECT 1 FROM rollup_1h FINAL`)).length
  let scratch: string
  let server: TestServer
  let options: StoreOptions
  let store: Store
  let whole: unknown[]

  beforeEach(async () => {
    scratch = scratchDir()
    server = await startTestServer(scratch, { shards: [1, 1] })
    options = { dataDir: scratch, clickhouseUrl: server.url, cluster: server.cluster }
    store = await openStore(options)
    const command = store.upkeep.command.bind(store.upkeep)
    // As version 0.1.0 did, each shard rolls up its own attempts.
    const byShard = vi.spyOn(store.upkeep, 'command').mockImplementation(async (statement) => {
      if (!/^\s*INSERT INTO rollup_/.test(statement.text)) return command(statement)
      const local = statement.text.replace(/\b(INTO|FROM) (\w+)/g, '$1 retrylens.$2_local')
      await Promise.all(server.nodes.map((node) => node.query(`${local} SETTINGS session_timezone = 'UTC'`)))
    })
    await record(store, [...attemptsAt(recent, 1000), ...attemptsAt(expired, 600)])
    byShard.mockRestore()
    await new Expiry(store).sweep(Date.now())
    whole = await figures()
    expect(whole).toMatchObject([1000, 600, 1000, 600, 1000, 600].map((attempts) => ({ attempts })))
    expect(await hourRows()).toBe(16)
  })
  afterEach(async () => {
    await store.close()
    await server.close()
    rmSync(scratch, { recursive: true })
  })

  test('are put together, however often that is interrupted, and a late span then adds one', async () => {
    let deletions = 0
    server.proxy.fault = (statement) =>
      statement.includes(' DELETE ') && [1, 4].includes(++deletions) ? 'away' : undefined
    for (let times = 0; times < 2; times++)
      await expect(mendShards(store.upkeep, store.cluster)).rejects.toThrow(/hang up/)
    await mendShards(store.upkeep, store.cluster)
    expect([await figures(), await hourRows()]).toEqual([whole, 8])
    await record(store, attemptsAt(recent, 1))
    expect(await figures()).toMatchObject([1001, 600, 1001, 600, 1001, 600].map((attempts) => ({ attempts })))

    const before = deletions
    await mendShards(store.upkeep, store.cluster)
    expect(deletions).toBe(before)
  })

  test('are backed up as they lie, and restore whole, also where their attempts have expired', async () => {
    const [folder, dataDir] = [join(scratch, 'backup'), join(scratch, 'data')]
    await backUpStore(folder, options, () => {})
    expect(await hourRows()).toBe(16)
    await restore(folder, { dataDir }, () => {})
    const restored = await openStore({ dataDir })
    expect(await figures(restored).finally(restored.close)).toEqual(whole)
  })
})
