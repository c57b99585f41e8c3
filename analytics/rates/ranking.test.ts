import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { errorRate, SORT_KEYS, trouble } from '../../model/figures.ts'
import { floorTo, MINUTE_MS } from '../../model/time.ts'
import { openTestStore, record } from '../../store/test/open.ts'
import { readRates } from './rates.ts'

const SERIES = 'environment,service,dependency,operation'
const COUNT = 2100
const time = floorTo(Date.now() - 10 * MINUTE_MS, MINUTE_MS)
const durationMsOf = (at) => 10 + (at % 97) * 10

let store
beforeAll(async () => {
  store = await openTestStore()
  const attempts = Array.from({ length: COUNT }, (_, at) => {
    const common = {
      service: at === 7 ? "Café's" : `service-${at % 10}`,
      serviceVersion: `${at % 2}`,
      operation: `op-${at}`,
      time: time + (at % 3) * MINUTE_MS,
      durationUs: durationMsOf(at) * 1000,
      ...(at % 4 === 0 && { quotaAvailable: at % 50, quotaCapacity: 50 }),
    }
    return [
      { ...common, outcome: at % 5 === 0 ? 'success' : 'retry' },
      ...Array.from({ length: at % 5 }, (_, retry) => ({
        ...common,
        attempt: retry + 2,
        outcome: at % 7 ? 'success' : 'gave_up',
      })),
    ]
  })
  await record(store, attempts.flat())
})
afterAll(() => store.close())

const rates = (query, firing) => readRates(store, { groupBy: SERIES, percentiles: false, ...query }, [], firing)
const operations = ({ rows }) => rows.map(({ operation }) => operation)

test.each([{}, { step: '1m' }, { groupBy: 'team,version,operation' }, { sort: 'worst' }])(
  'each of many groups gets its own percentiles, from queries of a bounded size: %o',
  async (query) => {
    const spy = vi.spyOn(store.reads, 'query')
    const { rows } = await rates({ ...query, percentiles: true })
    const answers = await Promise.all(spy.mock.results.slice(1).map(({ value }) => value))
    spy.mockRestore()
    expect(answers.map(({ length }) => length)).toEqual([1000, 1000, 100])
    const error = (row) => Math.abs(row.durationMs.p95 / durationMsOf(Number(row.operation.slice(3))) - 1)
    expect(rows).toHaveLength(COUNT)
    expect(Math.max(...rows.map(error))).toBeLessThan(0.025)
    expect(rows[0].backoffMs).toBeNull()
  },
)

test('every order agrees with the figures in the rows, and rows without a value go last', async () => {
  const { rows: all } = await rates({})
  const figures = { errorRate, worst: trouble, quota: (row) => row.quotaLevel }
  for (const sort of ['worst', ...SORT_KEYS.slice(1).flatMap((key) => [key, `-${key}`])]) {
    const key = sort.replace('-', '')
    const figure = figures[key] ?? ((row) => row[key])
    const direction = /^(-|worst)/.test(sort) ? -1 : 1
    const expected = all.filter((row) => figure(row) !== null).sort((a, b) => direction * (figure(a) - figure(b)))
    const page = await rates({ sort, limit: 20, offset: 410 })
    expect([sort, page.total, page.rows]).toEqual([sort, COUNT, expected.slice(410, 430)])
  }
  expect(operations(await rates({ sort: 'name', service: 'service-9', limit: 3 }))).toEqual(['op-9', 'op-19', 'op-29'])
  expect((await rates({ sort: '-name', groupBy: 'team' })).total).toBe(1)
})

test('a search takes words in any case, and a page past the end still has the total', async () => {
  expect(await rates({ search: "CAFE'S → payments · op", limit: 5 })).toMatchObject({
    total: 1,
    rows: [{ operation: 'op-7' }],
  })
  expect(await rates({ search: '%' })).toMatchObject({ total: 0, rows: [] })
  expect(await rates({ search: 'op-209', offset: 50 })).toMatchObject({ total: 11, rows: [] })
  await expect(rates({ search: 'a', groupBy: '' })).rejects.toThrow('needs groupBy')
})

test('series with a firing alert lead, the critical ones first', async () => {
  const series = (service, operation) => ({ environment: '', service, dependency: 'payments', operation })
  const firing = [[series('service-0', 'op-10')], [series("Café's", null), series('service-5', 'op-5')]]
  expect(operations(await rates({ sort: 'firing', limit: 3 }, firing))).toEqual(['op-10', 'op-7', 'op-5'])
})
