import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { HOUR_MS } from '../../model/time.ts'
import { listParts } from '../../store/damage/parts.ts'
import { repair, verify as verifyStore } from '../../store/damage/verify.ts'
import { openStore } from '../../store/index.ts'
import { sql } from '../../store/sql.ts'
import { spoil } from '../../store/test/harm.ts'
import { blockOf, record, scratchDir } from '../../store/test/open.ts'
import { startTestServer } from '../../store/test/server.ts'
import { outsideProgram } from '../outside.ts'
import { spawnRetrylens, spawnService } from '../service.ts'

const soon = { timeout: 60_000, interval: 200 }

test('damage is found by verify, and the service tells of it everywhere and goes on alerting', async () => {
  const dataDir = scratchDir()
  const verify = async () => {
    const { exited, output } = spawnRetrylens(['verify', '--data-dir', dataDir])
    return [await exited, output()]
  }
  let service = await spawnService(['--data-dir', dataDir])
  onTestFinished(async () => {
    await service.kill()
    rmSync(dataDir, { recursive: true })
  })
  await service.send(Array.from({ length: 100 }, () => ({ service: 'before' })))
  expect(await verify()).toEqual([2, expect.stringContaining('another Retrylens is using it')])
  await service.kill()
  const table = join(dataDir, 'clickhouse/data/retrylens/attempts')
  spoil(
    join(
      table,
      readdirSync(table).find((name) => /^\d/.test(name)),
      'data.bin',
    ),
    0.4,
    0xff,
  )
  expect(await verify()).toEqual([1, expect.stringMatching(/of attempts fails its checksums\. It holds 100 rows from/)])

  service = await spawnService(['--data-dir', dataDir])
  await service.send(
    Array.from({ length: 300 }, () => ({ service: 'after', outcome: 'gave_up', errorClass: 'timeout' })),
  )
  const told = /in the table attempts\. Up to 100 spans from .* to .* could not be saved/
  await expect.poll(async () => (await service.get('/api/v1/alerts')).alerts.length, soon).toBeGreaterThan(0)
  await expect.poll(service.output, soon).toMatch(told)
  expect((await service.get('/api/v1/status')).warnings).toContainEqual({
    kind: 'damage',
    text: expect.stringMatching(told),
  })
  expect(await (await fetch(`${service.url}/metrics`)).text()).toContain('\nretrylens_damage_lost_spans 100\n')
  await service.kill()
  expect(await verify()).toEqual([0, expect.stringMatching(/Up to 100 spans.*nothing is wrong now/s)])
})

describe.skipIf(!outsideProgram('python3'))('on real servers, with the documented grants', () => {
  async function open(options) {
    const folder = scratchDir()
    const server = await startTestServer(folder, options)
    const store = await openStore({ dataDir: folder, clickhouseUrl: server.url, cluster: server.cluster })
    onTestFinished(async () => {
      await store.close()
      await server.close()
      rmSync(folder, { recursive: true })
    })
    return store
  }

  test('a part that is damaged while in use is set aside, and the query is answered', async () => {
    const store = await open({})
    await record(store, [{}, {}, {}])
    const [part] = await listParts(store.upkeep, sql`table = 'rollup_10s'`)
    spoil(join(part.path, 'data.bin'), 0.5, 0xff)
    expect(
      await store.reads.query(sql`SELECT sum(attempts) AS total FROM rollup_10s FINAL WHERE NOT ignore(*)`),
    ).toEqual([{ total: 3 }])
    expect(await verifyStore(store.repairs.db, undefined)).toMatchObject({
      problems: [],
      damage: [{ source: 'rollup_10s', state: 'repaired' }],
    })
  })

  test('rollups that are wrong on two shards are found and rebuilt', async () => {
    const store = await open({ shards: [1, 1] })
    const spans = (count) => Array.from({ length: count }, (_, index) => ({ operation: `op ${index}`, time: from }))
    const from = Date.now() - 2 * HOUR_MS
    await record(store, spans(20))
    expect((await verifyStore(store.repairs.db, undefined)).problems).toEqual([])
    await store.upkeep.insertNative('attempts', [blockOf(spans(10)).rows])
    expect((await verifyStore(store.repairs.db, undefined)).problems).toMatchObject([{ source: 'rollup_10s' }])
    await repair(store, false)
    expect((await verifyStore(store.repairs.db, undefined)).problems).toEqual([])
    expect((await store.figures({ from, to: from + 1, stepMs: HOUR_MS })).rows).toMatchObject([{ attempts: 30 }])
  })
})
