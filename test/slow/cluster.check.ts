import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import type { ClickHouseNode } from '../../store/test/node.ts'
import { scratchDir } from '../../store/test/open.ts'
import { startTestServer, type TestServer } from '../../store/test/server.ts'
import { outsideProgram } from '../outside.ts'
import { Senders } from '../senders.ts'
import { type SpawnedService, spawnRetrylens, spawnService } from '../service.ts'
import { call, fixed } from '../spans.ts'

const soon = { timeout: 60_000, interval: 200 }

/** A profile that would change answers without any error, and limits at the scale of these tests. */
const AWKWARD = {
  config: '<max_partition_size_to_drop>1</max_partition_size_to_drop>',
  profile: {
    parallel_distributed_insert_select: 2,
    skip_unavailable_shards: 1,
    distributed_group_by_no_merge: 1,
    use_query_cache: 1,
    async_insert: 1,
    wait_for_async_insert: 0,
    join_use_nulls: 1,
    prefer_column_name_to_alias: 1,
    aggregate_functions_null_for_empty: 1,
    data_type_default_nullable: 1,
    session_timezone: 'Asia/Kathmandu',
    max_partition_size_to_drop: 1,
  },
}

describe.skipIf(!outsideProgram('python3'))('two real shards', () => {
  const scratch = scratchDir()
  const running: SpawnedService[] = []
  let server: TestServer
  let [api, collector]: SpawnedService[] = []
  let [first, second, spare]: ClickHouseNode[] = []

  async function serve(...args: string[]) {
    const service = await spawnService(args)
    running.push(service)
    return service
  }
  async function run(...args: string[]) {
    const { exited, output } = spawnRetrylens(args)
    expect(await exited, output()).toBe(0)
  }
  const totals = async (service: string, reader = api) =>
    (await reader.get(`/api/v1/rates?from=now-20d&service=${service}`)).rows[0]
  const onEachShard = (query: string) => Promise.all([first, second].map((node) => node.query(query).then(Number)))
  const readiness = () => fetch(`${api.url}/readyz`).then(({ status }) => status)

  beforeAll(async () => {
    server = await startTestServer(join(scratch, 'cluster'), { shards: [1, 2], ...AWKWARD })
    ;[first, second, spare] = server.nodes
    // Everything below runs with one replica of the second shard down.
    await serve(...server.flags).then((service) => service.kill())
    await spare.stop()
    ;[api, collector] = await Promise.all(
      ['api,alerts,collector', 'collector'].map((roles) => serve(...server.flags, '--roles', roles)),
    )
  })
  afterAll(async () => {
    await Promise.all(running.map((service) => service.kill('SIGKILL')))
    await server.close()
    rmSync(scratch, { recursive: true })
  })

  test('spans that two collectors both get count once, and each rollup row lies whole on one shard', async () => {
    const spans = Array.from({ length: 500 }, (_, index) =>
      call(1, {
        service: 'resent',
        operation: `op-${'abcde'[index % 5]}`,
        time: Date.now() - (index % 3) * DAY_MS - 500,
      }),
    ).flat()
    await Promise.all([api.send(spans), collector.send(spans.toReversed()), collector.send(spans.slice(0, 77))])
    await expect.poll(() => totals('resent'), soon).toMatchObject({ attempts: 1000, calls: 500, recovered: 500 })

    expect(Math.min(...(await onEachShard('SELECT count() FROM retrylens.attempts_local')))).toBeGreaterThan(400)
    const series = await onEachShard('SELECT uniqExact(operation) FROM retrylens.rollup_10s_local')
    expect(series[0] + series[1]).toBe(5)
  })

  test("a span's real outcome replaces its first one, in whichever order they come", async () => {
    const early = Array.from({ length: 200 }, () =>
      fixed({ service: 'corrected', outcome: 'failure', errorClass: 'transient' }),
    )
    const real = early.map((span) => ({ ...span, outcome: 'gave_up', stopReason: 'max_attempts' }))
    await collector.send([...early.slice(0, 100), ...real.slice(100)])
    await expect.poll(() => totals('corrected'), soon).toMatchObject({ attempts: 200, failed: 100 })
    await api.send(real.slice(0, 100))
    await api.send([...early, { service: 'corrected' }])
    await expect.poll(() => totals('corrected'), soon).toMatchObject({ attempts: 201, failed: 200 })
  })

  test('an outage raises one alert, and the status and the counters answer', async () => {
    const stopped = { service: 'down', outcome: 'gave_up', stopReason: 'quota', errorClass: 'transient' }
    await collector.send(Array.from({ length: 100 }, () => call(2, stopped)).flat())
    const exhausted = async () =>
      (await api.get('/api/v1/alerts?service=down')).alerts.filter(({ signal }) => signal === 'quota_exhausted')
    await expect.poll(exhausted, soon).toMatchObject([{ state: 'firing' }])
    expect((await api.get('/api/v1/status')).disk).toMatchObject({ freeBytes: expect.any(Number) })
    expect(await (await fetch(`${api.url}/metrics`)).text()).toMatch(/^retrylens_attempts_total{.*"down".*} 300$/m)
    expect(api.output() + collector.output()).not.toMatch(/"level":"error"/)
  })

  test("a lagging replica's refusal is tried again", async () => {
    let refusals = 0
    server.proxy.fault = (statement) =>
      statement.includes("'lagging'") && refusals++ < 3 ? 'lagging replica' : undefined
    expect(await totals('lagging')).toMatchObject({ attempts: 0 })
    expect(refusals).toBeGreaterThan(3)
  })

  test('while a shard is down nothing is acknowledged or half answered, and then all counts once', async () => {
    const senders = new Senders('outage', () => collector).start(2, 100)
    await senders.untilMoreAcknowledged()
    await second.stop()
    await expect.poll(() => senders.statuses.has(503), soon).toBe(true)
    await expect.poll(readiness, soon).toBe(503)
    await expect(totals('resent')).rejects.toThrow(/503/)

    await server.restart(second)
    await expect.poll(readiness, soon).toBe(200)
    await senders.untilMoreAcknowledged()
    await senders.expectEachCountedOnce(api)
  })

  test('a start sends no DDL, and expiry drops days on both shards and keeps their counts', async () => {
    const statements: string[] = []
    server.proxy.fault = (statement) => void statements.push(statement)
    await collector.send(
      Array.from({ length: 50 }, () => ({ service: 'old', time: floorTo(Date.now() - 10 * DAY_MS, HOUR_MS) })),
    )
    await Promise.all([api.kill(), collector.kill()])
    api = await serve(...server.flags, '--retention', '7d')
    const stored = () => onEachShard("SELECT count() FROM retrylens.attempts_local WHERE service = 'old'")
    await expect.poll(stored, soon).toEqual([0, 0])
    expect(await totals('old')).toMatchObject({ attempts: 50 })
    expect(statements.filter((statement) => /^CREATE|MODIFY/.test(statement))).toEqual([])
    expect(await second.query('SHOW CREATE retrylens.attempts_local')).toContain('fsync_after_fetch = 1')
  })

  test('a backup goes to a data directory and from there to other shards, with every count', async () => {
    const to = Date.now()
    const figures = (reader) =>
      reader.get(`/api/v1/rates?from=${to - 20 * DAY_MS}&to=${to}&step=1h&groupBy=service,operation`)
    const [out, back, dataDir] = ['out', 'back', 'data'].map((name) => join(scratch, name))
    const original = await figures(api)
    await api.kill()
    await run('backup', out, ...server.flags)
    await run('restore', out, '--data-dir', dataDir)
    const embedded = await serve('--data-dir', dataDir)
    expect(await figures(embedded)).toEqual(original)
    await run('backup', back, '--endpoint', embedded.url)

    await server.close()
    server = await startTestServer(join(scratch, 'other'), { shards: [1, 1], ...AWKWARD })
    await run('restore', back, ...server.flags)
    const restored = await serve(...server.flags)
    expect(await figures(restored)).toEqual(original)
    expect(await totals('resent', restored)).toMatchObject({ attempts: 1000 })
  })
})
