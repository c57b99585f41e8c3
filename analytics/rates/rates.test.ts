import { afterAll, beforeAll, expect, test } from 'vitest'
import { resolveRange } from '../../model/range.ts'
import { startTestService } from '../../test/service.ts'
import { call } from '../../test/spans.ts'
import { breakdownSchema } from '../breakdown/schema.ts'
import { statusSchema } from '../status/schema.ts'
import { ratesSchema } from './schema.ts'

let service
beforeAll(async () => {
  service = await startTestService()
  expect((await service.get('/api/v1/status')).hasData).toBe(false)
  await service.send([
    ...call(2, {
      environment: 'prod',
      quotaAvailable: 100,
      quotaCapacity: 500,
      errorType: 'ECONNRESET',
      message: 'reset',
      correlationId: 'o-1',
    }),
    ...call(0, { dependency: 'db', outcome: 'gave_up', stopReason: 'quota', errorClass: 'throttle', statusCode: 429 }),
  ])
  await service.settle()
})
afterAll(() => service.stop())

const rates = async (query) => ratesSchema.parse(await service.get(`/api/v1/rates?${query}`))

test('with neither groupBy nor step there is exactly one row, even with no data', async () => {
  expect((await rates('')).rows).toMatchObject([
    {
      attempts: 4,
      calls: 2,
      retries: 2,
      retryRate: 0.5,
      amplification: 2,
      recovered: 1,
      failed: 1,
      stopReasons: { quota: 1 },
      errorClasses: { transient: 2, throttle: 1 },
      quotaLevel: 0.2,
      waitedMs: 180,
    },
  ])
  expect((await rates('service=none')).rows).toMatchObject([
    { attempts: 0, retryRate: null, amplification: null, durationMs: null, quotaLevel: null },
  ])
  expect((await rates('service=none&groupBy=service')).rows).toEqual([])
})

test('rows are grouped and filtered by exact names, the empty one too', async () => {
  expect((await rates('groupBy=dependency, environment')).rows).toMatchObject([
    { dependency: 'db', environment: '', attempts: 1 },
    { dependency: 'payments', environment: 'prod', attempts: 3 },
  ])
  expect((await rates('environment=')).rows[0].attempts).toBe(1)
})

test('the answer states the whole buckets that it used', async () => {
  expect(await rates('from=2026-05-01T10:00:03Z&to=2026-05-01T10:01:01Z&step=15')).toMatchObject({
    from: '2026-05-01T10:00:00.000Z',
    to: '2026-05-01T10:01:20.000Z',
    stepMs: 20_000,
  })
})

test.each([
  '2027-01-02T03:00:00Z',
  '2027-01-02t08:30:00+05:30',
  '2027-01-02T08:30:00 05:30',
  '2027-01-02 03:00:00.000z',
  '1798858800',
  '1798858800000',
  'now-1h30m',
])('%s is a time', (from) => {
  expect(resolveRange({ from }, Date.UTC(2027, 0, 2, 4, 30)).from).toBe(Date.UTC(2027, 0, 2, 3))
})

test.each([
  ['rates?from=yesterday', 'from'],
  ['rates?from=2027-01-02T03:00:00', 'from'],
  ['rates?to=2027-02-30T00:00:00Z', 'to'],
  ['rates?to=1798858800000000000', 'to'],
  ['rates?from=now&to=now-1h', 'from'],
  ['rates?groupBy=service,password', 'groupBy'],
  ['rates?step=0s', 'step'],
  ['rates?from=now-30d&step=10s', 'step'],
  ['sequences?limit=5000', 'limit'],
  ['sequences?outcome=great', 'outcome'],
  ['sequences?cursor=abc', 'cursor'],
  ['sequences?correlationId=', 'correlationId'],
])('%s is a problem with %s', async (path, parameter) => {
  const answer = await fetch(`${service.url}/api/v1/${path}`)
  expect([answer.status, answer.headers.get('content-type')]).toEqual([400, 'application/problem+json'])
  expect(await answer.json()).toMatchObject({
    status: 400,
    title: 'Bad Request',
    parameter,
    detail: expect.stringContaining(parameter),
  })
})

test('the breakdown has attempt numbers, waits and top errors', async () => {
  expect(breakdownSchema.parse(await service.get('/api/v1/breakdown'))).toMatchObject({
    byAttempt: [
      { attempt: 1, attempts: 2, successes: 0 },
      { attempt: 2, attempts: 1, successes: 0 },
      { attempt: 3, attempts: 1, successes: 1 },
    ],
    backoff: [{ fromMs: 50, toMs: 100, retries: 2 }],
    topErrors: [
      { errorType: 'ECONNRESET', count: 2, message: 'reset', correlationId: 'o-1' },
      { statusCode: 429, count: 1 },
    ],
  })
})

test('the status and the OpenAPI document describe the service', async () => {
  expect(statusSchema.parse(await service.get('/api/v1/status')).hasData).toBe(true)
  const { paths } = await service.get('/openapi.json')
  for (const name of ['rates', 'sequences', 'alerts', 'incidents', 'timeline', 'findings'])
    expect(paths).toHaveProperty([`/api/v1/${name}`, 'get'])
  expect((await fetch(`${service.url}/api/v1/nothing`, { headers: { accept: 'text/html' } })).status).toBe(404)
})
