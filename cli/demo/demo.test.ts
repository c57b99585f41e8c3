import { readdirSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'
import type { AlertList } from '../../alerting/schema.ts'
import type { FindingsResponse } from '../../analytics/findings/schema.ts'
import type { Rates } from '../../analytics/rates/schema.ts'
import { layOut } from '../../analytics/sequences/waterfall.ts'
import { packagePath } from '../../store/package-root.ts'
import { scratchDir } from '../../store/test/open.ts'
import { clientOf, spawnRetrylens } from '../../test/service.ts'
import { type Demo, startDemo } from './index.ts'
import { listenOnLoopback } from './listen.ts'
import { BAD_RELEASE } from './routes.ts'
import type { LoggedRequest } from './upstream.ts'

const patiently = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 200 })

/** The figures as the upstream saw them, by "service dependency". Each loop ends on a success, or after three tries. */
function countLog(log: LoggedRequest[]) {
  const triesSoFar = new Map<string, number>()
  const figures: Record<string, Record<string, number>> = {}
  for (const { service, dependency, requestId, status } of log) {
    const series = `${service} ${dependency}`
    const tries = (triesSoFar.get(series + requestId) ?? 0) + 1
    triesSoFar.set(series + requestId, status === 200 ? 0 : tries % 3)
    figures[series] ??= { attempts: 0, calls: 0, retries: 0, recovered: 0, failed: 0 }
    const sum = figures[series]
    sum.attempts += 1
    sum[tries === 1 ? 'calls' : 'retries'] += 1
    sum.recovered += Number(status === 200 && tries > 1)
    sum.failed += Number(status !== 200 && tries === 3)
  }
  return figures
}

it.each(['storefront', 'checkout', 'billing'])('has a %s that knows nothing of Retrylens or OpenTelemetry', (name) => {
  expect(readFileSync(packagePath(`dist/demo/${name}.js`), 'utf8')).not.toMatch(/retrylens|opentelemetry|sdk\//i)
})

describe('after an outage of payments', { timeout: 120_000 }, () => {
  const log: LoggedRequest[] = []
  let demo: Demo
  const get = (path: string) => clientOf(`${demo.service.url}/api/v1/`).get(path)
  const printed = async (exitCode: number, ...args: string[]) => {
    const command = spawnRetrylens([...args, '--endpoint', demo.service.url])
    expect(await command.exited).toBe(exitCode)
    return command.output()
  }

  beforeAll(async () => {
    demo = await startDemo({ port: 0, onUpstreamRequest: (request) => log.push(request) })
    const seen = (status: number, times: number) =>
      patiently(() => expect(log.filter((request) => request.status === status).length).toBeGreaterThan(times))
    await seen(200, 20)
    demo.upstream.payments = 'throttling'
    await seen(429, 25)
    demo.upstream.payments = 'failing'
    await seen(503, 300)
    await patiently(async () => {
      const { alerts }: AlertList = await get('alerts?environment=demo&state=firing')
      expect(new Set(alerts.map(({ service }) => service))).toEqual(new Set(['storefront', 'checkout', 'billing']))
    })
    await demo.closeShop()
    await patiently(async () => {
      const { rows }: Rates = await get('rates?environment=demo&groupBy=dependency')
      const outside = rows.filter(({ dependency }) => dependency !== 'checkout')
      expect(outside.reduce((sum, { attempts }) => sum + attempts, 0)).toBe(log.length)
    })
  }, 280_000)
  afterAll(() => demo?.stop())

  it("counts what the upstream's own log counts", async () => {
    const truth = countLog(log)
    expect(Object.keys(truth)).toHaveLength(4)
    // Each request to checkout begins one call to inventory.
    truth['storefront checkout'] = { attempts: truth['checkout inventory'].calls }
    await patiently(async () => {
      const { rows }: Rates = await get('rates?environment=demo&groupBy=service,dependency')
      expect(rows).toHaveLength(5)
      expect(Object.fromEntries(rows.map((row) => [`${row.service} ${row.dependency}`, row]))).toMatchObject(truth)
    })
  })

  it('has one incident for the whole chain, with payments as its origin', async () => {
    await patiently(async () => {
      const { incidents } = await get('incidents?environment=demo')
      expect(incidents).toMatchObject([{ past: false, impact: { origin: { dependency: 'payments' } } }])
      expect(incidents[0].services.toSorted()).toEqual(['billing', 'checkout', 'storefront'])
    })
    expect(await printed(0, 'alerts')).toMatch(/^firing +critical +\S+ +billing → payments \[demo]/m)
  })

  it("nests checkout's calls in the storefront's, and infers the hand-written loop", async () => {
    const failed = async (query: string) => (await get(`sequences?environment=demo&outcome=gave_up&${query}`)).sequences
    const [{ correlationId }] = await failed('dependency=checkout')
    const rows = layOut((await get(`sequences?correlationId=${correlationId}`)).sequences)
    const calls = rows.filter(({ kind }) => kind === 'call')
    expect(new Set(calls.map(({ call, depth }) => `${call.service} ${depth} ${call.inferred}`))).toEqual(
      new Set(['storefront 0 false', 'checkout 2 false']),
    )
    expect((await failed('service=billing'))[0]).toMatchObject({ inferred: true, attemptCount: 3 })
  })

  it.each(['demo', 'simulated'])("finds the faults of p-retry's options in %s, with a setting", async (environment) => {
    const { findings }: FindingsResponse = await get(`findings?environment=${environment}`)
    expect(findings.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['nested_retries', 'unsafe_retry']))
    expect(findings.filter(({ library }) => library !== 'p-retry')).toEqual([])
    expect(JSON.stringify(findings.find(({ kind }) => kind === 'nested_retries'))).toContain('retries: 0')
  })

  it('has two teams on the map', async () => {
    const { nodes } = await get('map?environment=demo')
    const teams = Object.fromEntries(nodes.map(({ name, team }) => [name, team]))
    expect(teams).toMatchObject({ storefront: 'web', checkout: 'commerce', billing: 'commerce' })
  })

  it('has exactly one incident in the simulated past, with its note and an empty quota', async () => {
    const id = demo.pastIncidentId
    expect((await get('incidents?environment=simulated')).incidents).toHaveLength(1)
    expect(await get(`incidents/${id}`)).toMatchObject({
      environment: 'simulated',
      state: 'resolved',
      past: true,
      impact: { origin: { dependency: 'payments' } },
      alerts: expect.arrayContaining([expect.objectContaining({ service: 'billing', signal: 'quota_exhausted' })]),
      notes: [{ text: expect.stringMatching(/^Simulated/) }],
    })
    expect(await printed(0, 'incidents')).toMatch(/^\w+ +resolved, found late.*payments/m)
    await patiently(async () => expect((await get(`incidents/${id}`)).findings).not.toEqual([]))
    expect(await printed(0, 'report', id)).toMatch(/^# .*payments.*waited the same 20\d ms/s)
  })

  it('calls the bad release worse', async () => {
    const options = Object.entries(BAD_RELEASE).flatMap(([name, value]) => [`--${name}`, value])
    expect(await printed(1, 'compare', ...options)).toContain('WORSE: checkout 2.4.0 is worse than 2.3.1 on inventory')
  })
})

function spawnDemo(port: string) {
  const scratch = scratchDir()
  const spawned = spawnRetrylens(['demo', '--port', port], { TMPDIR: scratch })
  onTestFinished(() => {
    spawned.child.kill('SIGKILL')
    rmSync(scratch, { recursive: true, force: true })
  })
  return { ...spawned, leftovers: () => readdirSync(scratch) }
}

it('stops with its children on Ctrl-C, and leaves no data', { timeout: 120_000 }, async () => {
  const demo = spawnDemo('0')
  await patiently(() => expect(demo.output()).toContain('All is well'))
  expect(demo.leftovers()).not.toEqual([])
  demo.child.kill('SIGINT')
  // The children share its output, so this also waits for them.
  expect(await demo.exited).toBe(0)
  expect(demo.leftovers()).toEqual([])
})

it('explains a taken port, and leaves no data', async () => {
  const server = createServer()
  onTestFinished(() => void server.close())
  const { port } = new URL(await listenOnLoopback(server))
  const demo = spawnDemo(port)
  expect(await demo.exited).toBe(1)
  expect(demo.output().trim().split('\n')).toEqual([expect.stringMatching(/^Starting/), expect.stringContaining(port)])
  expect(demo.leftovers()).toEqual([])
})
