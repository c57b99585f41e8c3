import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { scratchDir } from '../../store/test/open.ts'
import { startTestService } from '../../test/service.ts'
import { call, fixed } from '../../test/spans.ts'

const config = join(scratchDir(), 'retrylens.yaml')
const owning = (pattern) => writeFileSync(config, `teams: [{ name: payments, services: ['${pattern}'], channels: [] }]`)
const FORMULA = '=HYPERLINK("http://example.test", "é;\n")'

let service
beforeAll(async () => {
  owning('pay-*')
  service = await startTestService({ config })
  const time = Date.now() - 120_000
  const spans = [
    ...call(2, { service: 'pay-api', version: '1.0', time }),
    ...call(1, { service: 'pay-api', version: '1.1', time: time + 60_000 }),
    fixed({ service: 'pay-api', version: '1.1', count: 50, time }),
    ...call(1, { service: 'search', version: '1.0', operation: '-2+3', correlationId: FORMULA, time }),
  ]
  await service.send([...spans, ...spans])
  await service.settle()
})
afterAll(() => service.stop())

const rows = async (query) => (await service.get(`/api/v1/rates?${query}`)).rows
const ask = (path) => fetch(`${service.url}/api/v1/${path}`)

test('a version filters and groups with exact counts, in steps and with percentiles', async () => {
  expect(await rows('service=pay-api&groupBy=version')).toMatchObject([
    { version: '1.0', attempts: 3, retries: 2, durationMs: { p50: expect.any(Number) } },
    { version: '1.1', attempts: 52, retries: 1 },
  ])
  expect(await rows('version=1.0')).toMatchObject([{ attempts: 5 }])
  expect(await rows('version=nope')).toMatchObject([{ attempts: 0 }])
  expect((await rows('version=1.1&step=1m')).map(({ attempts }) => attempts)).toEqual([50, 2])
  expect(await rows('version=1.0&groupBy=team,service')).toMatchObject([
    { service: 'search' },
    { team: 'payments', attempts: 3 },
  ])
  expect((await service.get('/api/v1/sequences?version=1.1')).sequences).toMatchObject([{ serviceVersion: '1.1' }])
})

test('a team is worked out when it is read, so a new owner needs no rewrite', async () => {
  expect(await rows('groupBy=team')).toMatchObject([
    { team: '', attempts: 2 },
    { team: 'payments', attempts: 55 },
  ])
  owning('search')
  service.reload()
  expect(await rows('team=payments')).toMatchObject([{ attempts: 2 }])
  expect((await service.get('/api/v1/sequences?team=payments')).sequences).toMatchObject([{ service: 'search' }])
  expect(await (await ask('rates?team=paymnets')).json()).toMatchObject({ status: 400, parameter: 'team' })
})

test.each(['rates?servce=a', 'sequences?id=1', 'alerts?version=1', 'status?x=1', 'incidents/abc?x=1'])(
  'an unknown parameter is refused by its name: %s',
  async (path) => {
    expect(await (await ask(path)).json()).toMatchObject({ status: 400, parameter: /\?(\w+)/.exec(path)[1] })
  },
)

test("CSV has the same figures, and users' text stays text", async () => {
  const read = async (path) => parse(await (await ask(`${path}&format=csv`)).text(), { columns: true, bom: true })
  expect(await read('rates?service=search&groupBy=operation')).toMatchObject([
    { operation: "'-2+3", attempts: '2', retryRate: '0.5', 'errorClasses.transient': '1' },
  ])
  expect(await read('sequences?service=search')).toMatchObject([
    { correlationId: `'${FORMULA}`, attempt: '1', outcome: 'retry' },
    { attempt: '2', sequenceOutcome: 'success' },
  ])
  for (const route of ['rates?groupBy=service&step=1m', 'sequences?order=newest']) {
    const [titles, ...lines] = parse(await (await ask(`${route}&service=nobody&format=csv`)).text())
    expect([titles, lines]).toEqual([Object.keys((await read(route))[0]), []])
  }
  const [json] = await rows('groupBy=service')
  const columns = Object.keys((await read('rates?groupBy=service'))[0]).map((title) => title.split('.')[0])
  expect(new Set(columns)).toEqual(new Set(Object.keys(json)))
  expect((await ask('sequences?limit=1&format=csv')).headers.get('link')).toMatch(/cursor=\w+>; rel="next"/)
})
