import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb'
import { createFetch, retry } from '@retrylens/sdk'
import { watchAwsClient, watchAxiosRetry, watchPRetry } from '@retrylens/sdk/adapters'
import { start, type Telemetry } from '@retrylens/sdk/node'
import axios from 'axios'
import originalAxiosRetry from 'axios-retry'
import originalPRetry from 'p-retry'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { startTestService } from '../../test/service.ts'
import type { FindingsResponse, PolicyResponse } from './schema.ts'

const pRetry = watchPRetry(originalPRetry)

/** Answers `/NAME?call=ID&with=503,reset` with those in turn for each call, and then with 200. */
const tries = new Map<string, number>()
const upstream = createServer((request, response) => {
  const address = request.url ?? ''
  const tried = tries.get(address) ?? 0
  tries.set(address, tried + 1)
  const script = new URL(address, 'http://upstream').searchParams.get('with')?.split(',') ?? []
  const answer = request.headers['x-amz-target'] ? '500' : script[tried] || '200'
  if (answer === 'reset') request.socket.destroy()
  else response.writeHead(Number(answer), answer === '429' ? { 'retry-after': '3' } : {}).end('{}')
})

let service: Awaited<ReturnType<typeof startTestService>>
let telemetry: Telemetry
let base: string
let began: number

beforeAll(async () => {
  service = await startTestService()
  await once(upstream.listen(0, '127.0.0.1'), 'listening')
  base = `http://127.0.0.1:${(upstream.address() as AddressInfo).port}`
  telemetry = start({ serviceName: 'shop', endpoint: service.url })
})
afterAll(async () => {
  await telemetry.shutdown()
  upstream.close().closeAllConnections()
  await service.stop()
})

let serial = 0
const url = (name: string, script: string) => `${base}/${name}?call=${++serial}&with=${script}`
const get = async <Answer>(path: string) => (await fetch(`${service.url}/api/v1/${path}`)).json() as Promise<Answer>

async function findingsAfter(calls: number, call: (index: number) => Promise<unknown>) {
  await sleep(5)
  began = Date.now() - 2
  await Promise.allSettled(Array.from({ length: calls }, (_, index) => sleep(index * 15).then(() => call(index))))
  await telemetry.flush()
  return (await get<FindingsResponse>(`findings?from=${began}`)).findings
}
const kinds = (findings: { kind: string }[]) => findings.map(({ kind }) => kind).sort()

function loadWithPRetry(script: string, waits: number[] = []) {
  const address = url('load', script)
  let failedAt: number | undefined
  return pRetry(async function load() {
    if (failedAt !== undefined) waits.push(performance.now() - failedAt)
    const response = await fetch(address)
    failedAt = performance.now()
    if (!response.ok) throw new Error('not ok')
  })
}

it("finds no_backoff in axios-retry's defaults, and unsafe_retry on a POST", async () => {
  const client = axios.create({ proxy: false })
  watchAxiosRetry(originalAxiosRetry, axios)(client)
  const reads = await findingsAfter(20, () => client.get(url('read', '503')))
  expect(reads).toMatchObject([{ kind: 'no_backoff', library: 'axios-retry' }])
  const writes = await findingsAfter(20, () => client.post(url('write', 'reset')))
  expect(kinds(writes)).toEqual(['no_backoff', 'unsafe_retry'])
})

it("finds no_jitter in p-retry's defaults", async () => {
  // Timers that a busy machine delays are real jitter, so this waits for a round in which most were on time.
  let findings
  for (let onTime = 0; onTime < 30; ) {
    const waits: number[] = []
    findings = await findingsAfter(40, () => loadWithPRetry('503', waits))
    onTime = waits.filter((wait) => wait < 1020).length
  }
  expect(findings).toMatchObject([{ kind: 'no_jitter', library: 'p-retry' }])
})

it("finds retry_after_ignored in p-retry's defaults after a 429", async () => {
  expect(kinds(await findingsAfter(8, () => loadWithPRetry('429')))).toContain('retry_after_ignored')
})

it('finds nested_retries in p-retry around the AWS SDK', async () => {
  const findings = await findingsAfter(6, () => {
    const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' }
    const client = new DynamoDBClient({
      endpoint: base,
      region: 'us-east-1',
      credentials,
      maxAttempts: 3,
      defaultsMode: 'standard',
    })
    watchAwsClient(client)
    const command = new GetItemCommand({ TableName: 'orders', Key: { id: { S: '1' } } })
    return pRetry(() => client.send(command), { retries: 2, minTimeout: 20 })
  })
  expect(findings.find(({ kind }) => kind === 'nested_retries')).toMatchObject({
    severity: 'critical',
    summary: expect.stringContaining('one call became 9 attempts'),
    chain: [
      { library: 'p-retry', attempts: 3, keep: false },
      { library: 'aws-sdk', attempts: 3, keep: true },
    ],
  })
})

it("finds nothing in our own engine's defaults, nested, throttled and through an outage", async () => {
  const usual = ['', '', '503', '', '404', '', 'reset', '', '429', '503,503']
  const ownFetch = createFetch()
  const findings = await findingsAfter(300, (index) => {
    const script = index >= 200 && index < 260 ? '503,503,503,503' : (usual[index % usual.length] ?? '')
    const [read, write] = [url('read', script), url('write', script)]
    return Promise.allSettled([
      retry(() => ownFetch(read), { operation: 'outer', idempotent: true }),
      ownFetch(write, { method: 'POST' }),
    ])
  })
  expect(findings).toEqual([])
  const { recorded } = await get<PolicyResponse>(`policy?from=${began}`)
  expect(recorded.retries).toBeGreaterThan(50)
  expect(recorded.failed).toBeGreaterThan(100)
})

it('predicts a rerun with fewer attempts', async () => {
  const run = async (operation: string, maxAttempts: number) => {
    const call = createFetch({ operation, maxAttempts, baseDelayMs: 1, quota: false })
    await findingsAfter(30, (index) => call(url('scripted', '503,'.repeat(index % 6))))
    return get<PolicyResponse>(`policy?operation=${operation}&maxAttempts=2`)
  }
  const [before, after] = [await run('before', 5), await run('after', 2)]
  expect(before.recorded).toMatchObject({ calls: 30, retries: 70, failed: 5 })
  expect(before.whatIf).toMatchObject([{ retries: after.recorded.retries, failed: after.recorded.failed }])
  expect(before.whatIf[0]?.summary).toMatch(/^With 2 attempts: 64.3% fewer retries, 15 more failed calls/)
})

it('names the parameter at fault', async () => {
  expect(await get('policy?maxAttempts=0')).toMatchObject({
    status: 400,
    detail: expect.stringContaining('maxAttempts'),
  })
})
