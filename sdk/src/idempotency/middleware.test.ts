import { setTimeout as sleep } from 'node:timers/promises'
import { getRequestListener } from '@hono/node-server'
import express from 'express'
import { type Context, Hono } from 'hono'
import { Redis } from 'ioredis'
import { createClient } from 'redis'
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { outsideProgram } from '../../../test/outside.ts'
import { serveForTest } from '../../test/program.ts'
import { startRedis } from '../../test/redis.ts'
import {
  expressIdempotency,
  honoIdempotency,
  type IdempotencyOptions,
  type IdempotencyStore,
  memoryStore,
  redisStore,
  releaseKey,
} from '../idempotency.ts'
import { createFetch } from '../index.ts'

type Options = Omit<IdempotencyOptions<unknown>, 'scope'>
type Handler = (body: string, release: () => void) => Promise<[status: number, text: string]>

let requestId = 0
const expressApp = (parseFirst: boolean) => (handler: Handler, options: Options) => {
  const layers = [
    expressIdempotency({ ...options, scope: (req: express.Request) => req.get('x-user') }),
    express.text({ type: '*/*', limit: '5mb' }),
  ]
  return express()
    .use((_req, res, next) => res.set('x-request-id', String(++requestId)) && next())
    .use(parseFirst ? layers.reverse() : layers)
    .use(async (req, res) => {
      const [status, text] = await handler(req.body ?? '', () => releaseKey(req))
      res.status(status).set('location', '/orders/1').cookie('a', '1').cookie('b', '2').send(text)
    })
}

const frameworks = {
  hono: (handler: Handler, options: Options) =>
    getRequestListener(
      new Hono()
        .use((c, next) => {
          c.header('x-request-id', String(++requestId))
          return next()
        })
        .use(honoIdempotency({ ...options, scope: (c: Context) => c.req.header('x-user') }))
        .all('*', async (c) => {
          const [status, text] = await handler(await c.req.text(), () => releaseKey(c))
          const headers = { location: '/orders/1', 'set-cookie': ['a=1; Path=/', 'b=2; Path=/'] }
          return c.newResponse(text || null, status as 200, headers)
        }).fetch,
      { overrideGlobalObjects: false },
    ),
  'express before its parser': expressApp(false),
  'express after its parser': expressApp(true),
}

const redisServer = outsideProgram('redis-server')
let socket = ''

beforeAll(async () => {
  if (!redisServer) return
  const redis = await startRedis(redisServer)
  socket = redis.socket
  return redis.stop
})
afterEach(() => vi.restoreAllMocks())

const stores: Record<string, () => Promise<IdempotencyStore>> = {
  memory: async () => memoryStore(),
  ioredis: async () => {
    const client = new Redis(socket)
    onTestFinished(() => client.disconnect())
    return redisStore(client, { prefix: `${crypto.randomUUID()}:` })
  },
  redis: async () => {
    const client = await createClient({ socket: { path: socket, tls: false } }).connect()
    onTestFinished(() => client.destroy())
    return redisStore(client, { prefix: `${crypto.randomUUID()}:` })
  },
}

describe.each(Object.entries(frameworks))('%s', (_, makeApp) => {
  async function start(options: Options = {}, handle: Handler = async (body) => [201, `made ${body}`]) {
    vi.spyOn(console, 'error').mockImplementation(() => {})
    const handler = vi.fn(handle)
    const url = await serveForTest(makeApp(handler, options))
    const post = async ({
      key = 'k',
      user = 'ada',
      path = '/',
      ...init
    }: RequestInit & Record<string, unknown> = {}) => {
      const headers = { 'idempotency-key': String(key), 'x-user': String(user) }
      const response = await fetch(url + path, { method: 'POST', body: 'é', headers, ...init })
      return { status: response.status, headers: response.headers, text: await response.text() }
    }
    return { url, handler, post }
  }

  for (const [name, makeStore] of Object.entries(stores)) {
    describe.skipIf(name !== 'memory' && !redisServer)(name, () => {
      test('100 concurrent duplicates on two servers cause one side effect', async () => {
        let answered = 0
        const handle: Handler = () => vi.waitUntil(() => answered === 99, 30_000).then(() => [201, 'made'])
        const store = await makeStore()
        const servers = [await start({ store }, handle), await start({ store }, handle)]
        const answers = await Promise.all(
          Array.from({ length: 100 }, (_, at) => servers[at % 2].post().finally(() => answered++)),
        )
        expect(answers.map(({ status }) => status).sort()).toEqual([201, ...Array(99).fill(409)])
        await expect.poll(() => servers[0].post()).toMatchObject({ status: 201, text: 'made' })
        expect(servers.flatMap(({ handler }) => handler.mock.calls)).toHaveLength(1)
      })

      test('a released key runs again, and so does an expired one', async () => {
        const { post, handler } = await start({ store: await makeStore(), ttlMs: 30 })
        handler.mockImplementationOnce(async (_body, release) => {
          release()
          return [503, 'not ready']
        })
        expect([(await post()).status, (await post()).status]).toEqual([503, 201])
        await expect.poll(() => post().then(() => handler.mock.calls.length), { timeout: 30_000 }).toBe(3)
      })
    })
  }

  test("replays the handler's status, headers and bytes, but not earlier middleware's", async () => {
    const { post, handler } = await start()
    const body = 'é'.repeat(500_000)
    const [first, second] = [await post({ body }), await post({ body })]
    expect([first.text, second.text, second.status]).toEqual([`made ${body}`, `made ${body}`, 201])
    expect(Object.fromEntries(second.headers)).toMatchObject({ location: '/orders/1', 'idempotent-replayed': 'true' })
    expect(second.headers.getSetCookie()).toEqual(['a=1; Path=/', 'b=2; Path=/'])
    expect(Number(second.headers.get('x-request-id'))).toBe(Number(first.headers.get('x-request-id')) + 1)
    expect(handler).toHaveBeenCalledTimes(1)
  })

  test.each<[number, Handler]>([
    [204, async () => [204, '']],
    [503, async () => [503, 'half done']],
    [500, () => Promise.reject(new Error('crash'))],
  ])('a %i is stored too', async (status, handle) => {
    const { post, handler } = await start({}, handle)
    expect([(await post({ body: null })).status, (await post({ body: null })).status]).toEqual([status, status])
    expect(handler).toHaveBeenCalledTimes(1)
  })

  test('another request with the same key gets 422', async () => {
    const { post } = await start()
    await post()
    for (const other of [{ body: 'other' }, { path: '/other' }, { path: '/?other' }, { method: 'PATCH' }]) {
      expect((await post(other)).status).toBe(422)
    }
  })

  test("nobody gets another caller's response", async () => {
    const { post, handler } = await start()
    await post({ user: 'a', key: 'b:c' })
    await post({ user: 'a:b', key: 'c' })
    await post({ user: 'b', key: 'b:c' })
    expect((await post({ user: '' })).status).toBe(400)
    expect(handler).toHaveBeenCalledTimes(3)
  })

  test('reads and requests without a key pass, unless a key is required', async () => {
    const { post, handler } = await start()
    for (const init of [{ key: '' }, { method: 'GET', body: null }]) await post(init).then(() => post(init))
    expect(handler).toHaveBeenCalledTimes(4)
    expect((await (await start({ required: true })).post({ key: '' })).status).toBe(400)
  })

  test('what is too long is refused, and a response that is too long does not run twice', async () => {
    const { post, handler } = await start({ maxBodyBytes: 100 }, async () => [201, 'x'.repeat(101)])
    expect((await post({ key: 'k'.repeat(256) })).status).toBe(400)
    expect((await post({ body: 'x'.repeat(101) })).status).toBe(413)
    expect([(await post()).text.length, (await post()).status]).toEqual([101, 410])
    expect(handler).toHaveBeenCalledTimes(1)
  })

  test.each([{ maxKeys: 1 }, { maxBytes: 50 }])(
    'a store that is full by %j refuses new keys and keeps old ones',
    async (limit) => {
      const { post, handler } = await start({ store: memoryStore(limit) })
      expect([(await post()).status, (await post({ key: 'new' })).status, (await post()).status]).toEqual([
        201, 503, 201,
      ])
      expect(handler).toHaveBeenCalledTimes(1)
    },
  )

  test('our fetch times out, meets the 409, and ends with the first response', async () => {
    const statuses: unknown[] = []
    const { url, handler } = await start({}, () =>
      vi.waitUntil(() => statuses.includes(409), 30_000).then(() => [201, 'made']),
    )
    const fetch = createFetch({
      idempotencyKey: true,
      attemptTimeoutMs: 200,
      maxAttempts: 20,
      maxDelayMs: 10,
      onFailure: ({ statusCode }) => statuses.push(statusCode),
    })
    const response = await fetch(url, { method: 'POST', body: 'order', headers: { 'x-user': 'ada' } })
    expect([response.status, await response.text()]).toEqual([201, 'made'])
    expect(handler).toHaveBeenCalledTimes(1)
  })
})

test.each(['hono', 'express before its parser'] as const)(
  '%s takes a form with a new boundary as the same',
  async (name) => {
    const url = await serveForTest(frameworks[name](async () => [201, 'made'], {}))
    const body = new FormData()
    body.set('file', new Blob(['order']))
    const post = () => fetch(url, { method: 'POST', body, headers: { 'idempotency-key': 'k', 'x-user': 'ada' } })
    await post()
    expect((await post()).headers.get('idempotent-replayed')).toBe('true')
  },
)

test('Express replays what was written in pieces', async () => {
  const app = express()
    .use(expressIdempotency({ scope: () => 'ada' }))
    .use((_req, res) => {
      res.writeHead(202, { 'X-Job': '7' }).write('6869', 'hex')
      setTimeout(() => res.end(Buffer.from('!')), 5)
    })
  const url = await serveForTest(app)
  const post = () => fetch(url, { method: 'POST', headers: { 'idempotency-key': 'k' } })
  await (await post()).text()
  const replay = await post()
  expect([replay.status, replay.headers.get('x-job'), await replay.text()]).toEqual([202, '7', 'hi!'])
})

test('a full memory store has room again once a key expires', async () => {
  const store = memoryStore({ maxKeys: 1 })
  await store.claim('old', 'value', 1)
  await sleep(10)
  expect(await store.claim('new', 'value', 1)).toBe('value')
})

test('scope is required', () => {
  expect(() => honoIdempotency({} as never)).toThrow('"scope" is required')
  expect(() => expressIdempotency(undefined as never)).toThrow('"scope" is required')
})
