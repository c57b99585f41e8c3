import { Agent, get } from 'node:http'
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

// They start above 421, on which fetch itself sends the request again.
const statuses = Array.from({ length: 50 }, (_, index) => 422 + index)
const fullPool = new UndiciAgent({ connections: 2 })
const agent = new Agent({ keepAlive: true, maxSockets: 2 })

test.each<[string, (url: string) => Promise<unknown>]>([
  ['fetch', (url) => fetch(url).then((response) => response.text())],
  ['fetch on two sockets', (url) => fetch(url, { dispatcher: fullPool })],
  ['undici on two sockets', (url) => undiciFetch(url, { dispatcher: fullPool })],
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

test("an attempt's failed request explains only an error that says nothing itself", async () => {
  const [recording, server] = await Promise.all([startRecording(), serveStatuses()])
  await throwAfter('later success', () => fetch(`${server}/503`).then(() => fetch(`${server}/200`)))
  await throwAfter('no failure', () => fetch(`${server}/200`))
  await throwAfter('known error', () => fetch(`${server}/404`), reset())
  await recording.flush()
  expect(recording.attempts({ outcome: 'gave_up' })).toMatchObject([
    { errorClass: 'transient', statusCode: 503 },
    { errorClass: 'unknown', statusCode: undefined },
    { errorType: 'ECONNRESET', statusCode: undefined },
  ])
})
