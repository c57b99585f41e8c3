import { afterEach, beforeEach, expect, test } from 'vitest'
import { DAY_MS, HOUR_MS } from '../model/time.ts'
import { readCounters, TOTAL_NAMES, updateCounters } from './counters.ts'
import { Expiry } from './retention.ts'
import { readCoverage } from './rollup/plan.ts'
import { makeAttempt, openTestStore, record } from './test/open.ts'

let store
beforeEach(async () => {
  store = await openTestStore()
})
afterEach(() => store.close())

const start = Date.now() - 100 * DAY_MS

/** As any process would see them at that time. */
async function scrape(afterMs, name = 'attempts') {
  const clock = { bounds: () => ({ from: start + afterMs, to: start + afterMs }) }
  const then = { ...store, clock, coverage: () => readCoverage(store.reads) }
  await Promise.all([updateCounters(then), updateCounters(then)])
  const all = await readCounters(then)
  return Object.fromEntries(all.map(({ operation, totals }) => [operation, totals[TOTAL_NAMES.indexOf(name)]]))
}
const at = (afterMs, operation = 'a') => ({ time: start + afterMs, operation })

test('they rise by exactly what came, across hours, pauses in scraping and expiry', async () => {
  await record(store, [at(-DAY_MS), at(-HOUR_MS), at(0)])
  expect(await scrape(0)).toEqual({ a: 2 })
  await record(store, [at(0), at(2 * HOUR_MS)])
  expect(await scrape(2 * HOUR_MS)).toEqual({ a: 4 })
  await record(store, [at(5 * HOUR_MS), at(6 * HOUR_MS, 'b'), at(DAY_MS)])
  expect(await scrape(DAY_MS)).toEqual({ a: 6, b: 1 })
  // A replica whose clock is behind.
  expect(await scrape(DAY_MS - 2 * HOUR_MS)).toEqual({ a: 6, b: 1 })
  expect(await scrape(2 * DAY_MS)).toEqual({ a: 6, b: 1 })

  await new Expiry(store).sweep(start + 500 * DAY_MS)
  await record(store, [at(4 * DAY_MS)])
  expect(await scrape(4 * DAY_MS)).toEqual({ a: 7, b: 1 })
})

test('a total that the rollups take back stands still until they pass it', async () => {
  const span = makeAttempt({ ...at(0), outcome: 'gave_up' })
  await record(store, [span])
  expect(await scrape(0, 'failed')).toEqual({ a: 1 })
  await record(store, [{ ...span, series: { ...span.series, operation: 'b' } }])
  expect(await scrape(0, 'failed')).toEqual({ a: 1, b: 1 })
  await record(
    store,
    [1, 2].map(() => ({ ...at(0), outcome: 'gave_up' })),
  )
  expect(await scrape(0, 'failed')).toEqual({ a: 2, b: 1 })
})

test('a series that was idle for a month is left out, and returns from zero', async () => {
  await record(store, [at(0), at(0)])
  await scrape(0)
  expect(await scrape(31 * DAY_MS)).toEqual({})
  await record(store, [at(32 * DAY_MS)])
  expect(await scrape(32 * DAY_MS)).toEqual({ a: 1 })
})

test('the stored totals keep their places', () => {
  expect(TOTAL_NAMES.slice(0, 20).join(' ')).toBe(
    'attempts calls retries successes recovered failed waited_ms stop_permanent stop_not_idempotent stop_max_attempts stop_time_budget stop_quota stop_nested stop_aborted stop_unknown class_transient class_timeout class_throttle class_permanent class_unknown',
  )
})
