import { once } from 'node:events'
import { Agent, createServer, type RequestListener, request } from 'node:http'
import * as http2 from 'node:http2'
import { type AddressInfo, connect, type Server } from 'node:net'
import { text } from 'node:stream/consumers'
import { getRequestListener } from '@hono/node-server'
import express from 'express'
import fc from 'fast-check'
import { Hono } from 'hono'
import { expect, onTestFinished, test } from 'vitest'
import { call, setVariables } from '../../test/calls.ts'
import { serveForTest } from '../../test/program.ts'
import { startRecording } from '../../test/sink.ts'
import { withCorrelationId } from '../index.ts'
import { state } from '../recorder/state.ts'
import { ServedHosts } from './hosts.ts'
import { traceParentIn } from './ids.ts'

const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736'
const traceparent = `00-${TRACE_ID}-00f067aa0ba902b7-01`

/** Makes a call named after the path, once the body has come. */
const plain: RequestListener = (incoming, response) =>
  incoming.resume().on('end', () => {
    call(0, { operation: incoming.url })
    response.end()
  })

const SERVERS: Record<string, RequestListener> = {
  'node:http': plain,
  Express: express()
    .use(express.json())
    .use(({ url }, response) => setImmediate(() => response.json(call(0, { operation: url })))),
  Hono: getRequestListener(
    new Hono().all('*', async ({ req }) => {
      await req.text()
      call(0, { operation: req.path })
      return new Response()
    }).fetch,
    { overrideGlobalObjects: false },
  ),
}

/** Its body follows only once the server has seen the headers. */
async function post(url: string, headers: Record<string, string>, agent?: Agent) {
  const sent = request(url, {
    method: 'POST',
    agent,
    headers: { ...headers, 'content-type': 'application/json', expect: '100-continue' },
  })
  sent.once('continue', () => sent.end('{}'))
  await text((await once(sent, 'response'))[0])
}

async function portOf(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return (server.address() as AddressInfo).port
}

async function idsByOperation(recording: Awaited<ReturnType<typeof startRecording>>) {
  await recording.flush()
  return Object.fromEntries(
    recording.attempts({ dependency: 'db' }).map((span) => [span.operation, span.correlationId]),
  )
}

test.each(Object.keys(SERVERS))('under %s, each request on one connection has only its own IDs', async (name) => {
  const recording = await startRecording()
  const url = await serveForTest(SERVERS[name])
  const agent = new Agent({ keepAlive: true, maxSockets: 1 })
  await post(`${url}/a`, { 'x-request-id': 'one', traceparent }, agent)
  await post(`${url}/b`, {}, agent)
  await post(`${url}/c`, { 'x-request-id': 'two', 'x-correlation-id': 'three' }, agent)
  expect(await idsByOperation(recording)).toEqual({ '/a': 'one', '/b': undefined, '/c': 'three' })
  expect(recording.attempts({ traceId: TRACE_ID })).toMatchObject([
    { operation: '/a', parentSpanId: '00f067aa0ba902b7' },
  ])
  expect(recording.attempts().at(-1)?.resource['retrylens.served_hosts']).toContain(new URL(url).host)
})

test('pipelined requests, and an upgrade that follows them, keep their own IDs', async () => {
  const recording = await startRecording()
  const server = createServer(plain).on('upgrade', ({ url }, socket) => socket.end(call(0, { operation: url })))
  const socket = connect(await portOf(server), '127.0.0.1').resume()
  const head = (path: string, more: string) => `POST ${path} HTTP/1.1\r\nhost: shop\r\n${more}\r\n\r\n`
  socket.write(
    `${head('/a', 'x-request-id: one\r\ncontent-length: 1')}x${head('/b', 'x-request-id: two\r\ncontent-length: 1')}x` +
      head('/c', 'connection: upgrade\r\nupgrade: chat'),
  )
  await expect.poll(() => idsByOperation(recording)).toEqual({ '/a': 'one', '/b': 'two', '/c': undefined })
  socket.destroy()
})

test.each([
  ['request', plain],
  [
    'stream',
    (stream, headers) =>
      stream.resume().on('end', () => stream.respond(call(0, { operation: headers[':path'] }), { endStream: true })),
  ],
])('HTTP/2 streams that share a session keep their own IDs, in a %s listener', async (event, listener) => {
  const recording = await startRecording()
  const session = http2.connect(`http://127.0.0.1:${await portOf(http2.createServer().on(event, listener))}`)
  onTestFinished(() => session.destroy())
  const streams = ['a', 'b', ''].map((id) =>
    session.request({ ':method': 'POST', ':path': `/${id}`, ':authority': 'Shop.internal:443', 'x-request-id': id }),
  )
  await new Promise((resolve) => session.once('remoteSettings', () => session.ping(resolve)))
  await Promise.all(streams.map((stream) => text(stream.end('x'))))
  expect(await idsByOperation(recording)).toEqual({ '/a': 'a', '/b': 'b', '/': undefined })
  expect(String(recording.attempts()[0].resource['retrylens.served_hosts']).split(',')).toContain('shop.internal')
})

test('RETRYLENS_CORRELATION_HEADERS replaces the headers, and withCorrelationId comes first', async () => {
  const recording = await startRecording()
  setVariables({ RETRYLENS_CORRELATION_HEADERS: 'X-Job-Id, x-order' })
  const url = await serveForTest((incoming, response) => {
    withCorrelationId('mine', () => call(0, { operation: 'inner' }))
    plain(incoming, response)
  })
  await post(`${url}/a`, { 'x-request-id': 'one', 'x-job-id': 'job' })
  await post(`${url}/b`, { 'x-request-id': 'two' })
  expect(await idsByOperation(recording)).toEqual({ '/a': 'job', '/b': undefined, inner: 'mine' })
})

test('RETRYLENS_WATCH_REQUESTS=false enters no context, and leaves the server as it was', async () => {
  await startRecording()
  setVariables({ RETRYLENS_WATCH_REQUESTS: 'false' })
  const server = createServer((_, response) => response.end(String(state.scopes.getStore())))
  const response = await fetch(`http://127.0.0.1:${await portOf(server)}`, { headers: { 'x-request-id': 'one' } })
  expect([await response.text(), Object.hasOwn(server, 'emit')]).toEqual(['undefined', false])
})

test.each([
  [{ traceparent: `01-${TRACE_ID}-00f067aa0ba902b7-00-more` }, TRACE_ID],
  [{ traceparent: `ff-${TRACE_ID}-00f067aa0ba902b7-01` }, undefined],
  [{ traceparent: `00-${'0'.repeat(32)}-00f067aa0ba902b7-01` }, undefined],
  [{ traceparent: 'nonsense', 'x-datadog-trace-id': '255' }, 'ff'.padStart(32, '0')],
  [
    { 'x-datadog-trace-id': '11803532876627986230', 'x-datadog-tags': '_dd.p.dm=-0,_dd.p.tid=4bf92f3577b34da6' },
    TRACE_ID,
  ],
  [{ 'x-datadog-trace-id': '99999999999999999999' }, undefined],
])('the trace of %j is %s', (headers, traceId) => {
  expect(traceParentIn(headers)?.traceId).toBe(traceId)
})

test("strangers' hosts are bounded and well formed, and cannot push out one that keeps coming", () => {
  const property = fc.property(
    fc.array(fc.oneof(fc.string(), fc.domain()), { minLength: 200, maxLength: 300 }),
    (headers) => {
      const hosts = new ServedHosts()
      for (const [index, header] of headers.entries()) {
        hosts.note(header)
        if (index % 10 === 0) hosts.note('Checkout.prod.svc:80')
      }
      expect(hosts.commonest()).toContain('checkout.prod.svc')
      expect(hosts.commonest().join()).toMatch(/^([\w.:[\]-]+,?){1,16}$/)
      expect(hosts.commonest().length).toBeLessThanOrEqual(16)
    },
  )
  fc.assert(property, { seed: 1, numRuns: 20 })
})
