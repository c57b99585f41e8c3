import { request } from 'node:http'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { startTestService } from '../../test/service.ts'
import { Sessions } from './sessions.ts'

let service
function serving(options) {
  beforeAll(async () => {
    service = await startTestService(options)
  })
  afterAll(() => service.stop())
}

// fetch will not send a Host or Sec-Fetch header of our choosing.
function ask(path, headers = {}, body = undefined) {
  const options = { method: body ? 'POST' : 'GET', headers: { 'content-type': 'application/json', ...headers } }
  return new Promise((resolve, reject) =>
    request(service.url + path, options, (answer) => resolve(answer.resume()))
      .on('error', reject)
      .end(body),
  )
}
const status = async (...args) => (await ask(...args)).statusCode
const READS = ['/api/v1/rates', '/api/v1/backup', '/api/v1/alerts', '/metrics', '/openapi.json']

describe('on loopback without tokens', () => {
  serving({})

  test.each([
    { host: 'rebound.example:4318' },
    { origin: 'https://elsewhere.example' },
    { origin: 'http://localhost:3000' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
  ])('a page from elsewhere neither reads nor writes: %j', async (headers) => {
    for (const path of READS) expect(await status(path, headers)).toBe(403)
    expect(await status('/v1/traces', headers, '{}')).toBe(403)
    expect(await status('/api/v1/silences', headers, '{}')).toBe(403)
  })

  test('programs, our own pages and followed links get through, under a strict policy', async () => {
    for (const headers of [
      {},
      { host: 'localhost:9' },
      { host: '[::1]:9' },
      { origin: service.url },
      { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' },
    ]) {
      expect(await status('/api/v1/rates', headers)).toBe(200)
    }
    const policy = (await ask('/')).headers['content-security-policy']
    expect(policy).toContain("default-src 'self'")
    expect(policy).not.toContain('unsafe')
  })
})

describe('with tokens', () => {
  serving({ apiToken: 'api-token', ingestToken: 'ingest-token' })
  const [api, ingest] = [{ authorization: 'Bearer api-token' }, { authorization: 'bearer ingest-token' }]

  test('each token opens only its own side, under any host name', async () => {
    const host = { host: 'retrylens.example' }
    for (const path of READS) {
      expect([await status(path), await status(path, ingest), await status(path, { ...api, ...host })]).toEqual([
        401, 401, 200,
      ])
    }
    const sending = (headers) => status('/v1/traces', headers, '{}')
    expect([await sending({}), await sending(api), await sending({ ...ingest, ...host })]).toEqual([401, 401, 200])
    expect([await status('/healthz', host), await status('/readyz', host)]).toEqual([200, 200])
  })

  test('signing in gives a cookie that holds no token and serves only our own pages', async () => {
    expect(await status('/api/v1/session', {}, '{"token":"ingest-token"}')).toBe(401)
    const [set] = (await ask('/api/v1/session', {}, '{"token":"api-token"}')).headers['set-cookie']
    expect(set).toMatch(/HttpOnly; SameSite=Strict/)
    expect(set).not.toContain('api-token')
    const cookie = set.split(';')[0]
    expect(await status('/api/v1/rates', { cookie })).toBe(200)
    expect(await status('/api/v1/rates', { cookie: cookie.replace('=1', '=2') })).toBe(401)
    expect(await status('/api/v1/silences', { cookie, origin: 'http://127.0.0.1:9' }, '{}')).toBe(403)
    expect(await status('/v1/traces', { cookie }, '{}')).toBe(401)
  })
})

describe('with a read-only token', () => {
  serving({ apiToken: 'api-token', readToken: 'read-token' })
  const signIn = async (token) => ({
    cookie: (await ask('/api/v1/session', {}, JSON.stringify({ token }))).headers['set-cookie'][0].split(';')[0],
  })

  test('it reads, by header or signed in, and every change and the backup get 403', async () => {
    const { paths } = await service.get('/openapi.json')
    const changes = Object.entries(paths)
      .flatMap(([path, methods]) => Object.keys(methods).map((method) => [method, path]))
      .filter(([method, path]) => (method !== 'get' || path.includes('backup')) && !/session|backtest/.test(path))
    expect(changes.length).toBeGreaterThan(5)
    for (const headers of [{ authorization: 'Bearer read-token' }, await signIn('read-token')]) {
      for (const path of READS) expect(await status(path, headers)).toBe(path.includes('backup') ? 403 : 200)
      expect(await status('/api/v1/%62ackup', headers)).toBe(403)
      expect(await status('/api/v1/rules/backtest', headers, '{"rule":{"signal":"retry_rate"}}')).toBe(200)
      for (const [method, path] of changes) {
        expect((await fetch(service.url + path, { method, headers })).status, path).toBe(403)
      }
      expect(await (await fetch(`${service.url}/api/v1/session`, { headers })).json()).toMatchObject({ readOnly: true })
    }
  })

  test('signing out ends that session, in every process, and no other', async () => {
    const [mine, theirs] = [await signIn('api-token'), await signIn('api-token')]
    expect(await status('/api/v1/rates', mine)).toBe(200)
    await fetch(`${service.url}/api/v1/session`, { method: 'DELETE', headers: mine })
    expect([await status('/api/v1/rates', mine), await status('/api/v1/rates', theirs)]).toEqual([401, 200])
    const elsewhere = new Sessions(service.store.alerting, { apiToken: 'api-token' })
    const accessOf = ({ cookie }) => elsewhere.accessOf(cookie.split('=')[1])
    expect([await accessOf(mine), await accessOf(theirs)]).toEqual([undefined, 'full'])
  })
})
