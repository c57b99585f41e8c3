import { Agent, get } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { request, Agent as UndiciAgent, fetch as undiciFetch } from 'undici'
import { expect, test } from 'vitest'
import { reset } from '../../test/calls.ts'
import { serveForTest } from '../../test/program.ts'
import { startRecording } from '../../test/sink.ts'
import { observe } from '../index.ts'

const serveStatuses = () =>
  serveForTest(({ url }, response) => response.writeHead(Number(url?.slice(1)), { 'retry-after': '7' }).end())

const throwAfter = (operation: string, send: () => Promise<unknown>, error = new Error('not ok')) =>
  observe({ operation }, (attempt) => attempt(() => send().then(() => Promise.reject(error)))).catch(() => {})

const statuses = Array.from({ length: 50 }, (_, index) => 410 + index)
const fullPool = new UndiciAgent({ connections: 2 })
const agent = new Agent({ keepAlive: true, maxSockets: 2 })

test.each<[string, (url: string) => Promise<unknown>]>([
  ['fetch', (url) => fetch(url).then((response) => response.text())],
  ['fetch on two sockets', (url) => fetch(url, { dispatcher: fullPool })],
  ['undici', (url) => request(url).then(({ body }) => body.text())],
  [
    'node:http on two sockets',
    (url) => new Promise((done) => get(url, { agent }, (got) => got.resume().on('end', done))),
  ],
])("a plain Error takes the status and Retry-After of the attempt's own response: %s", async (_name, send) => {
  const [recording, server] = await Promise.all([startRecording(), serveStatuses()])
  for (let round = 0; round < 2; round++) {
    await Promise.all(statuses.map((status) => throwAfter(`${status}`, () => send(`${server}/${status}`))))
  }
  await recording.flush()
  expect(recording.attempts({ retryAfterMs: 7000, errorMessage: 'not ok' })).toHaveLength(100)
  for (const { operation, statusCode } of recording.attempts()) expect(statusCode).toBe(Number(operation))
  expect(recording.attempts({ operation: '429', errorClass: 'throttle' })).toHaveLength(2)
})

test("a request that waited in a full undici pool never lends its status to another call's attempt", async () => {
  const [recording, server] = await Promise.all([startRecording(), serveStatuses()])
  const dispatcher = new UndiciAgent({ connections: 2 })
  const send = (status: number) => undiciFetch(`${server}/${status}`, { dispatcher }).then(() => sleep(200))
  await Promise.all(statuses.map((status) => throwAfter(`${status}`, () => send(status))))
  await Promise.all([recording.flush(), dispatcher.close()])
  expect(recording.attempts()).toHaveLength(50)
  expect(recording.attempts({ operation: '410', statusCode: 410 })).toHaveLength(1)
  for (const { operation, statusCode } of recording.attempts())
    expect([undefined, Number(operation)]).toContain(statusCode)
})

test('only the last response counts, and only for an error that says nothing itself', async () => {
  const [recording, server] = await Promise.all([startRecording(), serveStatuses()])
  await throwAfter('later success', () => fetch(`${server}/503`).then(() => fetch(`${server}/200`)))
  await throwAfter('later failure', () => fetch(`${server}/200`).then(() => fetch(`${server}/503`)))
  await throwAfter('known error', () => fetch(`${server}/404`), reset())
  await recording.flush()
  expect(recording.attempts()).toMatchObject([
    { errorClass: 'unknown', statusCode: undefined },
    { errorClass: 'transient', statusCode: 503 },
    { errorType: 'ECONNRESET', statusCode: undefined },
  ])
})
