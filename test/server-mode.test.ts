import { rmSync } from 'node:fs'
import { afterAll, test as always, beforeAll, expect, vi } from 'vitest'
import { DAY_MS } from '../model/time.ts'
import { openStore } from '../store/index.ts'
import { Expiry } from '../store/retention.ts'
import { DEFAULT_RETENTION } from '../store/retention-periods.ts'
import { PASSWORD } from '../store/test/node.ts'
import { scratchDir } from '../store/test/open.ts'
import { startTestServer } from '../store/test/server.ts'
import { outsideProgram } from './outside.ts'
import { Senders } from './senders.ts'
import { spawnRetrylens, spawnService } from './service.ts'
import { call } from './spans.ts'

const test = always.skipIf(!outsideProgram('python3'))
const dataDir = scratchDir()
let server
let collectors
let api
const serving = (roles) => spawnService(['--roles', roles], { RETRYLENS_CLICKHOUSE_URL: server.proxiedUrl })
const readiness = (service) => fetch(`${service.url}/readyz`).then(({ status }) => status)
const soon = { timeout: 30_000 }

beforeAll(async () => {
  server = await startTestServer(dataDir)
  // They start together on an empty database, so all three want to migrate it.
  ;[api, ...collectors] = await Promise.all(['api,alerts', 'collector', 'collector,alerts'].map(serving))
})
afterAll(async () => {
  await Promise.all([api, ...collectors].map((service) => service.kill()))
  await server.close()
  rmSync(dataDir, { recursive: true })
})

test('a process answers only for its roles', async () => {
  expect((await api.send([{}])).status).toBe(404)
  await expect(collectors[0].get('/api/v1/rates')).rejects.toThrow(/404/)
  expect(await Promise.all([api, ...collectors].map(readiness))).toEqual([200, 200, 200])
})

test('a span sent to two collectors counts once, and two evaluators raise one alert', async () => {
  const spans = Array.from({ length: 100 }, () =>
    call(2, { service: 'both', outcome: 'gave_up', stopReason: 'quota', errorClass: 'transient' }),
  ).flat()
  await Promise.all(collectors.map((collector) => collector.send(spans)))
  const exhausted = async () =>
    (await api.get('/api/v1/alerts?service=both')).alerts.filter(({ signal }) => signal === 'quota_exhausted')
  await expect.poll(exhausted, soon).toMatchObject([{ state: 'firing' }])
  expect((await api.get('/api/v1/rates?service=both')).rows).toMatchObject([{ attempts: 300, failed: 100 }])
})

test.each([
  ['away', () => 'away'],
  ['full', (statement) => (statement.startsWith('INSERT') ? 'full disk' : undefined)],
  ['forgetful', (statement) => (statement.startsWith('INSERT') ? 'lost acknowledgement' : undefined)],
])('while the database is %s: 503 and not ready; then it recovers by itself', async (name, fault) => {
  const [collector] = collectors
  const senders = new Senders(name, () => collector).start(3)
  await senders.untilMoreAcknowledged()
  server.proxy.fault = fault
  await expect.poll(() => senders.statuses.has(503), soon).toBe(true)
  const refused = await collector.send([{}])
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '1'])
  await expect.poll(() => readiness(collector), soon).toBe(503)
  expect(await collector.get('/healthz')).toEqual({ status: 'ok' })
  if (name === 'away') await expect(api.get('/api/v1/rates')).rejects.toThrow(/503/)

  server.proxy.fault = () => undefined
  await expect.poll(() => readiness(collector), soon).toBe(200)
  await senders.untilMoreAcknowledged()
  await senders.expectEachCountedOnce(api)
})

test('a collector does not acknowledge a span for a day that another process has just deleted', async () => {
  const late = [{ service: 'late', time: Date.now() - 3 * DAY_MS }]
  expect((await collectors[0].send(late)).status).toBe(200)
  const retention = { ...DEFAULT_RETENTION, maxDiskBytes: 1 }
  const store = await openStore({ dataDir, clickhouseUrl: server.url, retention })
  await expect
    .poll(async () => (await api.get('/api/v1/rates?service=late&from=now-5d')).rows[0].attempts, soon)
    .toBe(1)
  await new Expiry(store).sweep(Date.now()).finally(store.close)
  const first = await collectors[0].send(late)
  // It may have heard of the deletion by itself.
  const last = first.status === 503 ? await collectors[0].send(late) : first
  expect((await last.json()).partialSuccess).toMatchObject({ rejectedSpans: '1' })
})

test('one process leads a duty, and another takes over when it leaves', async () => {
  const stores = await Promise.all([1, 2].map(() => openStore({ dataDir, clickhouseUrl: server.url })))
  const leaders = () => stores.filter((store) => store.leads('testing'))
  await vi.waitFor(() => expect(leaders()).toHaveLength(1), soon)
  const [first] = leaders()
  await first.close()
  const second = stores.find((store) => store !== first)
  await vi.waitFor(() => expect(leaders()).toEqual([second]), soon)
  await second.close()
})

test('a wrong password is explained, and no password is ever printed', async () => {
  const refused = spawnRetrylens(['serve', '--port', '0', '--clickhouse-url', server.url], {
    RETRYLENS_CLICKHOUSE_PASSWORD: 'wr0ng',
  })
  expect(await refused.exited).toBe(1)
  expect(refused.output()).toMatch(/^ClickHouse could not be used: .*Authentication failed.*\n$/)
  const metrics = await (await fetch(`${api.url}/metrics`)).text()
  const printed = [refused, api, ...collectors].map((process) => process.output()).join('') + metrics
  for (const secret of ['wr0ng', PASSWORD, encodeURIComponent(PASSWORD)]) expect(printed).not.toContain(secret)
})
