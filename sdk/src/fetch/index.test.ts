import { getEventListeners } from 'node:events'
import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { afterEach, expect, test, vi } from 'vitest'
import { closedEndpoint } from '../../test/program.ts'
import { startRecording } from '../../test/sink.ts'
import { QUICK, startUpstream } from '../../test/upstream.ts'
import { createFetch } from '../index.ts'
import { real } from '../real.ts'

const POST = { method: 'POST', body: 'order' }
const stream = () => ({ method: 'PUT', body: new Blob(['bytes']).stream(), duplex: 'half' as const })

afterEach(() => {
  vi.restoreAllMocks()
  vi.unstubAllGlobals()
})

test('returns the last response, unread, under a name without IDs or query', async () => {
  const recording = await startRecording()
  const upstream = await startUpstream([503])
  const response = await createFetch(QUICK)(new URL('/users/42?token=secret', upstream.url))
  expect([response.status, await response.text()]).toEqual([503, 'answer 3'])
  await recording.flush()
  const names = { operation: 'GET /users/{id}', dependency: new URL(upstream.url).host, idempotent: true }
  expect(recording.sequences()).toMatchObject([[names, names, { ...names, stopReason: 'max_attempts' }]])
})

test('a POST without a key that was reset is sent once', async () => {
  const recording = await startRecording()
  const upstream = await startUpstream(['reset', 200])
  await expect(createFetch(QUICK)(upstream.url, POST)).rejects.toThrow('fetch failed')
  expect(upstream.requests).toHaveLength(1)
  await recording.flush()
  expect(recording.attempts()).toMatchObject([{ stopReason: 'not_idempotent', idempotent: false }])
})

test('a POST without a key that was refused is retried', async () => {
  const [closed, upstream] = [await closedEndpoint(), await startUpstream([200])]
  const onFailure = vi.fn()
  await expect(createFetch({ ...QUICK, onFailure })(`${closed}/a b?c`, POST)).rejects.toThrow('fetch failed')
  expect(onFailure).toHaveBeenCalledTimes(3)
  expect((await createFetch(QUICK)(upstream.url, POST)).ok).toBe(true)
})

test('a POST whose redirect was refused is sent once', async () => {
  const upstream = await startUpstream([{ status: 303, headers: { location: await closedEndpoint() } }])
  await expect(createFetch(QUICK)(upstream.url, POST)).rejects.toThrow('fetch failed')
  expect(upstream.requests).toHaveLength(1)
})

test('a lost socket is transient', async () => {
  const upstream = await startUpstream([(response) => response.socket?.end(), 200])
  const onFailure = vi.fn()
  expect((await createFetch({ ...QUICK, onFailure })(upstream.url)).ok).toBe(true)
  expect(onFailure.mock.calls).toMatchObject([[{ errorClass: 'transient', errorType: 'UND_ERR_SOCKET' }]])
})

function form() {
  const data = new FormData()
  data.set('file', new Blob(['order']), 'order.txt')
  return data
}

test.each<[string, (url: string) => Parameters<typeof fetch>, RegExp]>([
  ['a string', (url) => [url, POST], /^text\/plain/],
  ['bytes', (url) => [url, { ...POST, body: Buffer.from('order') }], /^none$/],
  ['a Blob', (url) => [url, { ...POST, body: new Blob(['order'], { type: 'a/b' }) }], /^a\/b$/],
  ['parameters', (url) => [url, { ...POST, body: new URLSearchParams({ order: '1' }) }], /urlencoded/],
  ['a form', (url) => [url, { ...POST, body: form() }], /^multipart\/form-data; boundary=/],
  ['a Request', (url) => [new Request(url, { ...POST, headers: { 'content-type': 'a/b' } })], /^a\/b$/],
  ['a Request with a form', (url) => [new Request(url, { method: 'PATCH', body: form() })], /^multipart/],
])('a keyed write of %s sends the same key and bytes twice', async (_, argumentsFor, contentType) => {
  const upstream = await startUpstream([503, 200])
  expect((await createFetch({ ...QUICK, idempotencyKey: true })(...argumentsFor(upstream.url))).ok).toBe(true)
  const [first, second] = upstream.requests.map(({ method, headers, body }) => ({ method, headers, body }))
  expect(second).toEqual(first)
  expect(first.body).toContain('order')
  expect(first.headers['idempotency-key']).toHaveLength(36)
  expect(first.headers['content-type'] ?? 'none').toMatch(contentType)
})

test("each call has its own key, the caller's is kept, reads have none, and only a hash is recorded", async () => {
  const recording = await startRecording()
  const upstream = await startUpstream([400])
  const fetch = createFetch({ idempotencyKey: true })
  for (const init of [POST, POST, { ...POST, headers: { 'Idempotency-Key': 'my-own-key' } }, {}])
    await fetch(upstream.url, init)
  const [first, second, ...rest] = upstream.requests.map(({ headers }) => headers['idempotency-key'])
  expect(first).not.toBe(second)
  expect(rest).toEqual(['my-own-key', undefined])
  await recording.flush()
  expect(recording.attempts().filter(({ idempotencyKeyHash }) => idempotencyKeyHash)).toHaveLength(3)
  expect(JSON.stringify(recording.requests)).not.toContain('my-own-key')
})

test.each([
  [{ 'if-match': '"v1"' }, 503, 2],
  [{ 'if-none-match': '*' }, 503, 2],
  [{}, 503, 1],
  [{ 'idempotency-key': 'k' }, 409, 2],
  [{ 'if-match': '"v1"' }, 409, 1],
])('a POST with %j that meets a %i is sent %i times', async (headers, status, requests) => {
  const upstream = await startUpstream([status, 200])
  await createFetch(QUICK)(upstream.url, { ...POST, headers })
  expect(upstream.requests).toHaveLength(requests)
})

test('a stream is sent once, and the reason is stated', async () => {
  const stderr = vi.spyOn(console, 'error').mockImplementation(() => {})
  const recording = await startRecording()
  const upstream = await startUpstream([503])
  const fetch = createFetch(QUICK)
  expect((await fetch(upstream.url, stream())).status).toBe(503)
  expect((await fetch(new Request(`${upstream.url}/other`, stream()))).status).toBe(503)
  expect(upstream.requests.map(({ body }) => body)).toEqual(['bytes', 'bytes'])
  expect(stderr.mock.calls).toEqual([[expect.stringContaining('a stream can be sent only once')]])
  await recording.flush()
  expect(recording.figures().stopReasons).toEqual({ not_idempotent: 2 })
})

test('a 429 for an unpaid bill is sent once, and its body is still there', async () => {
  const json = { error: { code: 'insufficient_quota' } }
  const upstream = await startUpstream([{ status: 429, json }])
  // The look at the body has a time limit, which a busy machine must not reach.
  const { setTimeout } = real
  const timers = vi.spyOn(real, 'setTimeout').mockImplementation((fire) => setTimeout(fire, 30_000).unref())
  const response = await createFetch(QUICK)(upstream.url).finally(() => timers.mockRestore())
  expect(await response.json()).toEqual(json)
  expect(upstream.requests).toHaveLength(1)
})

test("the server's hint is waited for on a real clock", async () => {
  const upstream = await startUpstream([{ status: 429, headers: { 'retry-after-ms': '80' } }, 200])
  await createFetch(QUICK)(upstream.url)
  expect(upstream.requests[1].at - upstream.requests[0].at).toBeGreaterThanOrEqual(80)
})

test.each([503, 429])('a discarded %i with an endless body is released', async (status) => {
  let closed = false
  const endless = (response: ServerResponse) => {
    response.writeHead(status, { 'content-type': 'application/json' }).write('{')
    response.on('close', () => (closed = true))
  }
  const upstream = await startUpstream([endless, 200])
  const kept: unknown[] = []
  expect((await createFetch({ ...QUICK, onFailure: ({ error }) => kept.push(error) })(upstream.url)).ok).toBe(true)
  await expect.poll(() => closed).toBe(true)
  expect(kept).toHaveLength(1)
})

test('an attempt that hangs is timed out and retried', async () => {
  const upstream = await startUpstream(['hang', 200])
  expect((await createFetch({ ...QUICK, attemptTimeoutMs: 300, maxAttempts: 20 })(upstream.url)).ok).toBe(true)
})

test("the caller's signal still aborts the body after a garbage collection, and keeps no listener", async () => {
  const upstream = await startUpstream([(response) => response.write('start')])
  const controller = new AbortController()
  const response = await createFetch({ attemptTimeoutMs: 30_000 })(upstream.url, { signal: controller.signal })
  expect(getEventListeners(controller.signal, 'abort')).toEqual([])
  const text = response.text()
  setFlagsFromString('--expose-gc')
  await sleep(5)
  runInNewContext('gc')()
  await sleep(5)
  controller.abort()
  await expect(text).rejects.toMatchObject({ name: 'AbortError' })
})

test('each host has its own quota', async () => {
  const [down, other] = [await startUpstream([503]), await startUpstream([503])]
  const fetch = createFetch({ ...QUICK, dependency: 'search', quota: { capacity: 28 } })
  for (const { url } of [down, down, other]) await fetch(url)
  expect([down.requests.length, other.requests.length]).toEqual([4, 3])
})

test.each<[string, (url: string, init?: RequestInit) => Parameters<typeof fetch>]>([
  ['copies the options', (url, init) => [url, { ...init }]],
  ['copies the headers', (url, init) => [url, { ...init, headers: new Headers(init?.headers) }]],
  ['makes a Request', (url, init) => [new Request(url, init)]],
  ['changes the address', (url, init) => [URL.canParse(url) ? `${url}/v1` : url, init]],
])('it can replace the global fetch, under a wrapper that %s', async (_, change) => {
  const upstream = await startUpstream([503])
  const retrying = createFetch(QUICK)
  let passes = 0
  vi.stubGlobal('fetch', async (url: string, init: RequestInit) => {
    if (++passes > 50) throw new Error('endless')
    return retrying(...change(url, init))
  })
  expect((await fetch(upstream.url)).status).toBe(503)
  expect(upstream.requests).toHaveLength(3)
  await expect(fetch('not a URL')).rejects.toThrow('Failed to parse URL')
})

test('a mock that answers with the same fetch is not passed by', async () => {
  const retrying = createFetch(QUICK)
  const url = await closedEndpoint()
  vi.stubGlobal('fetch', async (to: string) => (to.endsWith('/outer') ? retrying(`${url}/inner`) : new Response(to)))
  expect(await (await retrying(`${url}/outer`)).text()).toBe(`${url}/inner`)
})

test('a Request given as the options, as proxies do, keeps its method, headers and body', async () => {
  const upstream = await startUpstream([{ status: 302, headers: { location: '/elsewhere' } }])
  const incoming = new Request(upstream.url, { ...POST, headers: { 'x-order': '7' }, redirect: 'manual' })
  expect((await createFetch(QUICK)(upstream.url, incoming)).status).toBe(302)
  expect(upstream.requests).toMatchObject([{ ...POST, headers: { 'x-order': '7' } }])
})
