import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { verify } from '../damage/verify.ts'
import { deleteRows } from '../deletion.ts'
import { readFigures } from '../read/figures.ts'
import { rollupRows } from '../read/rollup-rows.ts'
import { raw, sql } from '../sql.ts'
import { blockOf, openTestStore, record } from '../test/open.ts'
import { readCoverage } from './plan.ts'
import { rebuild } from './rebuild.ts'
import { advanceShortcuts } from './shortcuts.ts'
import { slicesOf } from './slices.ts'
import { edgesOf, HOURS, SHORTCUT_TIERS } from './tiers.ts'

const start = floorTo(Date.now() - 6 * DAY_MS, DAY_MS)
const attempts = fc.sample(
  fc.record({
    time: fc.nat(3 * 8640 - 1).map((bucket) => start + bucket * 10_000),
    service: fc.constantFrom('shop', 'cart'),
    operation: fc.constantFrom('read', 'write'),
    attempt: fc.constantFrom(1, 1, 2),
    folded: fc.constantFrom(0, 7),
    durationUs: fc.integer({ min: 100, max: 1e6 }),
  }),
  { seed: 1, numRuns: 400, unbiased: true },
)
// It begins and ends off every tier's edges.
const ragged = { from: start + 3 * HOUR_MS + 7 * MINUTE_MS + 20_000, to: start + 2 * DAY_MS + 67 * MINUTE_MS + 40_000 }

let store
beforeAll(async () => {
  store = await openTestStore()
  await record(store, attempts)
})
afterAll(() => store.close())

const rowsOver = async (range, operations) => rollupRows(await readCoverage(store.reads), { range, operations })
const tablesIn = (rows) => rows.text.match(/(rollup|edges)_\w+/g).sort()

async function expectExact(range, operations) {
  const inRange = attempts.filter(({ time }) => time >= range.from && time < range.to)
  const total = (some) => some.reduce((sum, { folded }) => sum + (folded || 1), 0)
  expect(
    await store.reads.query(
      sql`SELECT sum(attempts) AS sent, sum(calls) AS first FROM ${await rowsOver(range, operations)}`,
    ),
  ).toEqual([{ sent: total(inRange), first: total(inRange.filter(({ attempt }) => attempt === 1)) }])
}

test('a long range is read from the coarsest tiers, and by edge unless operations matter', async () => {
  const lengths = ['10s', '1d', '1h', '1m', '5m']
  expect(tablesIn(await rowsOver(ragged, true))).toEqual(lengths.map((length) => `rollup_${length}`))
  expect(tablesIn(await rowsOver(ragged, false))).toEqual(lengths.map((length) => `edges_${length}`))
})

test('any range has the counts of its attempts', async () => {
  const bucket = fc.nat(3 * 8640).map((at) => start + at * 10_000)
  const property = fc.asyncProperty(bucket, bucket, fc.boolean(), (one, other, operations) =>
    expectExact({ from: Math.min(one, other), to: Math.max(one, other) + 10_000 }, operations),
  )
  await fc.assert(property, { seed: 1, numRuns: 25, unbiased: true })
})

test('a late span counts at once, and its day is used again when it has been rebuilt', async () => {
  const late = { time: start + DAY_MS + HOUR_MS, attempt: 2, folded: 0 }
  attempts.push(late)
  await store.writer.write([blockOf([late])])
  await store.rollups.catchUp()
  expect(tablesIn(await rowsOver(ragged, false))).not.toContain('edges_1d')
  await expectExact(ragged, false)
  while (!(await advanceShortcuts(store.upkeep)));
  expect(tablesIn(await rowsOver(ragged, false))).toContain('edges_1d')
  await expectExact(ragged, false)
})

test('a store from before the shortcuts gives the same figures before, while and after they are filled', async () => {
  const query = { ...ragged, to: ragged.to - DAY_MS, groupBy: ['service'], percentiles: true }
  const figures = async () => readFigures(store.reads, await readCoverage(store.reads), query)
  const expected = await figures()
  for (const { table } of SHORTCUT_TIERS) await deleteRows(store.upkeep, store.cluster, table, sql`1`)
  await deleteRows(store.upkeep, store.cluster, 'store_state', sql`id = 'shortcutsFrom'`)
  expect(tablesIn(await rowsOver(ragged, false))).toEqual(['rollup_10s', 'rollup_1h', 'rollup_1m'])
  expect((await verify(store.upkeep, undefined)).problems).toEqual([])
  do {
    await expectExact(ragged, false)
    expect(await figures()).toEqual(expected)
  } while (!(await advanceShortcuts(store.upkeep)))
  expect(tablesIn(await rowsOver(ragged, false)).every((table) => table.startsWith('edges'))).toBe(true)
  expect((await verify(store.upkeep, undefined)).problems).toEqual([])
})

test('an hour with too many rows for one statement is rebuilt service by service, and whole', async () => {
  const hour = start - DAY_MS
  await store.upkeep.command(sql`
    INSERT INTO rollup_1m (bucket, service, operation, version, attempts)
    SELECT ${hour / 1000} + number % 60 * 60, toString(intDiv(number, 600)), toString(intDiv(number, 60) % 10), 1, 2
    FROM numbers(240000)`)
  expect(await slicesOf(store.upkeep, HOURS, [hour])).toHaveLength(3)
  await rebuild(store.upkeep, HOURS, [hour])
  const stored = ({ table }) =>
    store.reads.query(sql`
      SELECT count() AS rows, sum(attempts) AS total FROM ${raw(table)} FINAL WHERE toUInt32(bucket) = ${hour / 1000}`)
  expect(await stored(HOURS)).toEqual([{ rows: 4000, total: 480_000 }])
  expect(await stored(edgesOf(HOURS))).toEqual([{ rows: 400, total: 480_000 }])
})
