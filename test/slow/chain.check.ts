import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { archive } from '../../analytics/incidents/archive.ts'
import { alertsOf } from '../../analytics/incidents/read.ts'
import { layOut } from '../../analytics/sequences/waterfall.ts'
import { PRELOAD, projectForTest, serveForTest, startNode } from '../../sdk/test/program.ts'
import { startTestService } from '../service.ts'

/** A service that answers with the result of `work`, to which it hands the request's ID. It knows nothing of us. */
const serviceAround = (setUp: string, work: string): string => `
  import { createServer } from 'node:http'
  ${setUp}
  const server = createServer((request, response) => {
    const headers = { 'x-request-id': request.headers['x-request-id'] }
    ${work}.then(() => response.end(), () => response.writeHead(503).end())
  }).listen(0, '127.0.0.1', () => console.log(server.address().port))`

const CHECKOUT = serviceAround(
  `import pRetry from 'p-retry'`,
  `pRetry(async () => {
    const answer = await fetch(process.env.NEXT + '/charge', { headers })
    await answer.text()
    if (!answer.ok) throw new Error('payments answered ' + answer.status)
  }, { retries: 2, minTimeout: 5 })`,
)
const STOREFRONT = serviceAround(
  `import axios from 'axios'
  import axiosRetry from 'axios-retry'
  axiosRetry(axios, { retries: 2, retryDelay: () => 10 })`,
  `axios.get(process.env.NEXT + '/order', { headers })`,
)

test('three unchanged services without OpenTelemetry are one chain: in the incident, waterfall, findings and map', async () => {
  const config = join(projectForTest({}), 'retrylens.yaml')
  writeFileSync(config, 'evaluationInterval: 1s')
  const service = await startTestService({ config })
  onTestFinished(() => service.stop())
  const start = async (name: string, source: string, next: string): Promise<string> => {
    const env = { OTEL_SERVICE_NAME: name, RETRYLENS_ENDPOINT: service.url, NEXT: next }
    const { output } = startNode(['--require', PRELOAD, '--input-type=module', '--eval', source], { env })
    await vi.waitFor(() => expect(output.stdout, output.stderr).toMatch(/^\d+\n/), { timeout: 60_000 })
    return `http://127.0.0.1:${output.stdout.trim()}`
  }
  let charges = 0
  const payments = await serveForTest((_, response) => {
    charges++
    response.writeHead(503).end()
  })
  const checkout = await start('checkout', CHECKOUT, payments)
  const storefront = await start('storefront', STOREFRONT, checkout)
  const [paymentsHost, checkoutHost] = [payments, checkout].map((url) => new URL(url).host)

  let orders = 0
  const order = () =>
    fetch(storefront, { headers: { 'x-request-id': `order-${++orders}` } }).then((answer) => answer.text())
  const incident = await vi.waitFor(
    async () => {
      await Promise.all(Array.from({ length: 10 }, order))
      const { incidents } = await service.get('/api/v1/incidents')
      expect(incidents).toHaveLength(1)
      const found = await service.get(`/api/v1/incidents/${incidents[0].id}`)
      expect(new Set(found.alerts.map((alert) => alert.service))).toEqual(new Set(['storefront', 'checkout']))
      return found
    },
    { timeout: 150_000, interval: 1000 },
  )
  expect(charges).toBe(9 * orders)
  // An analysis that was slow to work out is served for many times as long, so this has it renewed.
  const impact = async () => {
    const alerts = await alertsOf(service.store.reads, incident.id)
    await archive(service.store, [incident.id, alerts], {
      config: service.config.current,
      now: Date.now(),
      last: false,
    })
    return (await service.get(`/api/v1/incidents/${incident.id}`)).impact
  }
  await expect.poll(impact, { timeout: 90_000, interval: 500 }).toMatchObject({
    origin: { dependency: paymentsHost },
    chain: [
      { service: 'storefront', dependency: checkoutHost, target: 'checkout', depth: 0 },
      { service: 'checkout', dependency: paymentsHost, depth: 1 },
    ],
  })

  const { sequences } = await service.get('/api/v1/sequences?correlationId=order-1')
  const calls = layOut(sequences).filter(({ kind }) => kind === 'call')
  expect(calls.map(({ call, depth }) => `${call.service} ${depth}`)).toEqual([
    'storefront 0',
    ...Array(3).fill('checkout 2'),
  ])
  await vi.waitFor(
    async () => {
      const { edges } = await service.get('/api/v1/map?service=checkout')
      expect(edges).toMatchObject([{ attempts: charges, chainAmplification: 9 }])
    },
    { timeout: 30_000, interval: 500 },
  )
  const { findings } = await service.get('/api/v1/findings')
  expect(findings.find(({ kind }) => kind === 'nested_retries')?.summary).toContain('9')
})
