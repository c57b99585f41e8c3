import { once } from 'node:events'
import { ClientRequest } from 'node:http'
import { type AddressInfo, createServer } from 'node:net'
import { promiseHooks } from 'node:v8'
import { expect, onTestFinished, test, vi } from 'vitest'
import { setVariables } from '../../test/calls.ts'
import { closedEndpoint } from '../../test/program.ts'
import { answering, ignore, loop, viaFetch, viaHttp } from '../../test/requests/helpers.mjs'
import { startRecording } from '../../test/sink.ts'
import { startUpstream } from '../../test/upstream.ts'
import { observe } from '../index.ts'
import { anyFailures } from './failures.ts'

test('healthy requests are folded, and follow no causes; a failure does only until it is settled', async () => {
  const [recording, { url }] = await Promise.all([startRecording(), startUpstream([200, 200, 503])])
  const hooks = vi.spyOn(promiseHooks, 'createHook')
  onTestFinished(() => hooks.mockRestore())
  // Before Node 24, async context has promise hooks of its own.
  const ours = () => hooks.mock.calls.filter(([{ init }]) => init?.name === 'notePromise')
  await viaFetch(url)
  await viaHttp(url)
  await recording.flush()
  expect(recording.attempts()).toMatchObject([{ count: 2, inferred: true, sequenceId: undefined }])
  expect(ours()).toHaveLength(0)
  await viaFetch(url).catch(ignore)
  expect(ours()).toHaveLength(1)
  await recording.shutdown()
  expect(anyFailures()).toBe(false)
})

test('a failure counts while its loop backs off, and once its outcome is known it still counts once', async () => {
  const [recording, { url }] = await Promise.all([startRecording(), startUpstream([503, 200])])
  let endWait = () => {}
  const pause = () =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, 50_000)
      // The same timer fires early, as it is what the failure has caused.
      endWait = () => void Object.assign(timer, { _idleTimeout: 1 }).refresh()
    })
  const call = loop(() => viaFetch(url), pause)
  await vi.waitFor(() => expect(recording.attempts()).toMatchObject([{ outcome: 'failure' }]), 20_000)
  endWait()
  await call
  await recording.flush()
  expect(recording.attempts()).toMatchObject([
    { attempt: 1, outcome: 'retry', statusCode: 503 },
    { attempt: 2, outcome: 'success' },
  ])
})

test.each([viaFetch, viaHttp])('refused connections tell a retry from other bodies: %o', async (send) => {
  const [recording, url] = await Promise.all([startRecording(), closedEndpoint()])
  await loop(() => send(`${url}/same`, { method: 'POST', body: 'order 1' })).catch(ignore)
  await loop((order: number) => send(`${url}/other`, { method: 'POST', body: `order ${order}` })).catch(ignore)
  await recording.shutdown()
  const refused = { errorType: 'ECONNREFUSED', idempotent: false }
  expect(recording.figures({ ...refused, operation: 'POST /same' })).toMatchObject({ attempts: 3, calls: 1, failed: 1 })
  expect(recording.figures({ ...refused, operation: 'POST /other' })).toMatchObject({ calls: 3, failed: 3 })
})

test('a timer that aborts each try while its connection is being made is a timeout', async () => {
  // It accepts, and never answers the TLS handshake.
  const server = createServer((socket) => socket.unref().on('error', ignore)).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  const [recording] = await Promise.all([startRecording(), once(server, 'listening')])
  await loop(() => {
    const controller = new AbortController()
    setTimeout(() => controller.abort(), 10)
    return viaFetch(`https://127.0.0.1:${(server.address() as AddressInfo).port}`, { signal: controller.signal })
  }).catch(ignore)
  await recording.shutdown()
  expect(recording.figures({ errorClass: 'timeout' })).toMatchObject({ attempts: 3, calls: 1, failed: 1 })
})

test('headers that declare an attempt are believed, though no attempt before it was seen', async () => {
  const [recording, { url }] = await Promise.all([startRecording(), startUpstream([200])])
  await viaFetch(url, { headers: { 'amz-sdk-request': 'attempt=2; max=4' } })
  await viaFetch(url, { headers: { 'x-stainless-retry-count': 'many' } })
  await recording.flush()
  expect(recording.attempts()).toMatchObject([
    { attempt: 2, maxAttempts: 4, inferred: undefined, backoffMs: undefined },
    { attempt: 1, inferred: true },
  ])
})

test.each([
  ['RETRYLENS_IGNORE_HOSTS', 'db.example, 127.0.0.*'],
  ['RETRYLENS_WATCH_REQUESTS', 'false'],
])('%s=%s leaves out bare requests, and keeps what observe reports', async (name, value) => {
  const [recording, { url }] = await Promise.all([startRecording(), startUpstream([503])])
  setVariables({ [name]: value })
  await loop(() => viaFetch(url)).catch(ignore)
  await observe({ operation: 'load' }, (attempt) => loop(() => attempt(() => viaHttp(url)))).catch(ignore)
  await recording.shutdown()
  expect(recording.attempts()).toMatchObject(Array(3).fill({ operation: 'load', statusCode: 503 }))
})

test('404s that nobody retries stop costing cause tracking, and are all counted', async () => {
  const [recording, { url }] = await Promise.all([startRecording(), startUpstream([404])])
  const lookUp = (id: number) => viaFetch(`${url}/users/${id}`).catch(ignore)
  await Promise.all(Array.from({ length: 100 }, (_, id) => lookUp(id)))
  await recording.flush()
  await lookUp(100)
  expect(anyFailures()).toBe(false)
  await recording.flush()
  expect(recording.figures()).toMatchObject({ attempts: 101, stopReasons: { permanent: 101 } })
})

test('neither a body nor a header leaves the process', async () => {
  const [recording, { url }] = await Promise.all([startRecording(), startUpstream([503, 200])])
  const init = answering('', { method: 'POST', body: 'private', headers: { 'x-api-key': 'private' } })
  await loop(() => viaFetch(`${url}/pay?token=private`, init))
  await recording.flush()
  expect(recording.figures()).toMatchObject({ attempts: 2, recovered: 1 })
  expect(JSON.stringify(recording.requests)).not.toContain('private')
})

test('shutting down puts back what was patched', async () => {
  const look = () => [
    fetch,
    AbortController.prototype.abort,
    ...['write', 'end', 'emit', 'destroy'].map((name) => ClientRequest.prototype[name as 'end']),
  ]
  const before = look()
  const recording = await startRecording()
  expect(look()).not.toEqual(before)
  await recording.shutdown()
  expect(look()).toEqual(before)
})
