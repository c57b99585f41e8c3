import { readdirSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { expect, it, onTestFinished, vi } from 'vitest'
import type { AlertList } from '../../alerting/schema.ts'
import type { FindingsResponse } from '../../analytics/findings/schema.ts'
import type { Rates } from '../../analytics/rates/schema.ts'
import { packagePath } from '../../store/package-root.ts'
import { scratchDir } from '../../store/test/open.ts'
import { clientOf, spawnRetrylens } from '../../test/service.ts'
import { startDemo } from './index.ts'
import { listenOnLoopback } from './listen.ts'
import type { LoggedRequest } from './upstream.ts'

const patiently = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 200 })

/** The figures as the upstream saw them, by "service dependency". */
function countLog(log: LoggedRequest[]) {
  const calls = new Map<string, LoggedRequest[]>()
  for (const request of log) calls.set(request.callId, [...(calls.get(request.callId) ?? []), request])
  const figures: Record<string, Record<string, number>> = {}
  for (const tries of calls.values()) {
    const { service, dependency, status } = tries.at(-1)
    const sum = figures[`${service} ${dependency}`] ?? { attempts: 0, calls: 0, retries: 0, recovered: 0, failed: 0 }
    sum.attempts += tries.length
    sum.calls += 1
    sum.retries += tries.length - 1
    sum.recovered += Number(status === 200 && tries.length > 1)
    sum.failed += Number(status !== 200)
    figures[`${service} ${dependency}`] = sum
  }
  return figures
}

it("counts what the upstream's own log counts, and has something for every page", { timeout: 180_000 }, async () => {
  const log: LoggedRequest[] = []
  const program = [packagePath('dist/bin.cjs')]
  const demo = await startDemo({ port: 0, program, onUpstreamRequest: (request) => log.push(request) })
  onTestFinished(demo.stop)
  const { get } = clientOf(`${demo.service.url}/api/v1/`)
  const seen = (status: number, times: number) =>
    patiently(() => expect(log.filter((request) => request.status === status).length).toBeGreaterThan(times))

  await seen(200, 20)
  demo.upstream.weather = 'throttling'
  await seen(429, 25)
  demo.upstream.weather = 'failing'
  await seen(503, 150)
  await patiently(async () => {
    const { alerts }: AlertList = await get('alerts?environment=demo&state=firing')
    expect(alerts.map(({ signal }) => signal)).toContain('quota_exhausted')
  })
  demo.upstream.weather = 'healthy'
  await demo.closeShop()

  const truth = countLog(log)
  expect(Object.keys(truth)).toHaveLength(4)
  await patiently(async () => {
    const { rows }: Rates = await get('rates?environment=demo&groupBy=service,dependency')
    expect(Object.fromEntries(rows.map((row) => [`${row.service} ${row.dependency}`, row]))).toMatchObject(truth)
  })

  const { findings }: FindingsResponse = await get('findings?environment=demo')
  expect(findings.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['nested_retries', 'unsafe_retry']))
  expect(findings.filter(({ library }) => library !== 'p-retry')).toEqual([])

  expect(demo.pastIncidentIds).toHaveLength(1)
  expect(await get(`incidents/${demo.pastIncidentIds[0]}`)).toMatchObject({
    environment: 'simulated',
    state: 'resolved',
    replayed: true,
    impact: { origin: { dependency: 'payments' } },
    notes: [{ text: expect.stringMatching(/^Simulated/) }],
    findings: expect.arrayContaining([expect.objectContaining({ kind: 'nested_retries' })]),
  })

  const printed = async (...args: string[]) => {
    const command = spawnRetrylens([...args, '--endpoint', demo.service.url])
    expect(await command.exited).toBe(0)
    return command.output()
  }
  expect(await printed('alerts')).toMatch(/^firing +critical +quota-exhausted +billing → payments \[demo]/m)
  expect(await printed('incidents')).toMatch(new RegExp(`^${demo.pastIncidentIds[0]} +resolved, replayed`, 'm'))
  expect(await printed('report', demo.pastIncidentIds[0])).toMatch(/^# .*payments.*waited the same 20\d ms/s)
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
