import { ERROR_CLASSES, OUTCOMES, STOP_REASONS } from '@retrylens/sdk/attributes'
import fc from 'fast-check'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import { RollupBuilder } from '../rollup/builder.ts'
import { sql } from '../sql.ts'
import { blockOf, makeAttempt, openTestStore, record, rollUp } from '../test/open.ts'

let store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

const now = Date.now()
const midnight = floorTo(now - DAY_MS, DAY_MS)
const figuresOf = async (service, query = {}) =>
  store.figures({ from: now - 3 * DAY_MS, to: now + HOUR_MS, filter: { service }, ...query })

function plainCount(attempts) {
  const sum = (test) => attempts.reduce((total, row) => total + (test(row) ? row.folded || 1 : 0), 0)
  const split = (names, field) =>
    Object.fromEntries(names.map((name) => [name, sum((row) => row[field] === name)]).filter(([, count]) => count > 0))
  return {
    attempts: sum(() => true),
    calls: sum((row) => row.attempt === 1),
    retries: sum((row) => row.attempt > 1),
    recovered: sum((row) => row.attempt > 1 && row.outcome === 'success'),
    failed: sum((row) => row.outcome === 'gave_up'),
    stopReasons: split(STOP_REASONS, 'stopReason'),
    errorClasses: split(ERROR_CLASSES, 'errorClass'),
  }
}

// Times crowd around the edges of buckets, of a day, and the present, where the tiers hand over.
const time = fc
  .tuple(
    fc.constantFrom(midnight, midnight + HOUR_MS, floorTo(now, HOUR_MS), floorTo(now, 10_000)),
    fc.constantFrom(-61_000, -10_000, -500, -0.001, 0, 0.001, 9500, 60_000),
  )
  .map(([edge, offset]) => edge + offset)
const span = fc.record({
  time,
  attempt: fc.integer({ min: 1, max: 3 }),
  outcome: fc.constantFrom(...OUTCOMES),
  errorClass: fc.constantFrom(...ERROR_CLASSES),
  stopReason: fc.constantFrom(...STOP_REASONS),
  operation: fc.constantFrom('a', 'b'),
  folded: fc.constantFrom(0, 0, 7),
})
const delivery = fc.array(
  fc.record({ picks: fc.array(fc.nat(), { minLength: 1, maxLength: 30 }), thenRollUp: fc.boolean() }),
  { minLength: 1, maxLength: 5 },
)

test('any order, batching and duplication gives the figures of a plain count', async () => {
  let run = 0
  const property = fc.asyncProperty(
    fc.array(span, { minLength: 1, maxLength: 40, size: 'max' }),
    delivery,
    time,
    async (specs, batches, edge) => {
      const service = `run-${run++}`
      const attempts = specs.map((spec) =>
        makeAttempt({
          ...spec,
          service,
          errorClass: spec.outcome === 'success' ? '' : spec.errorClass,
          stopReason: spec.outcome === 'gave_up' ? spec.stopReason : '',
        }),
      )
      const sent = new Set()
      for (const { picks, thenRollUp } of batches) {
        const batch = picks.map((pick) => attempts[pick % attempts.length])
        for (const attempt of batch) sent.add(attempt)
        await store.writer.write([blockOf(batch)])
        if (thenRollUp) await rollUp(store)
      }
      await rollUp(store)

      const between = (from, to) => [...sent].filter(({ startUs }) => startUs >= from * 1000 && startUs < to * 1000)
      for (const range of [{}, { from: edge }, { from: edge - 2 * HOUR_MS, to: edge }]) {
        const { from, to, rows } = await figuresOf(service, range)
        const { stopReasons, errorClasses, ...counts } = plainCount(between(from, to))
        expect(rows).toMatchObject([counts])
        expect([rows[0].stopReasons, rows[0].errorClasses]).toEqual([stopReasons, errorClasses])
      }
      for (const stepMs of [10_000, 60_000, HOUR_MS]) {
        const { rows } = await figuresOf(service, { stepMs, groupBy: ['operation'] })
        expect(rows.reduce((sum, row) => sum + row.attempts, 0)).toBe(plainCount([...sent]).attempts)
        for (const row of rows) {
          expect(row).toMatchObject(
            plainCount(between(row.time, row.time + stepMs).filter(({ series }) => series.operation === row.operation)),
          )
        }
      }
    },
  )
  await fc.assert(property, { seed: 2027, numRuns: 15 })
})

test('percentiles are within 2.5% in every tier, and leave summaries out', async () => {
  const attempts = Array.from({ length: 1000 }, (_, index) => ({
    service: 'spread',
    time: midnight + index * 3000,
    attempt: 2,
    durationUs: (index + 1) * 1000,
    backoffMs: (index + 1) * 10,
  }))
  await record(store, [
    ...attempts,
    { service: 'spread', time: midnight, attempt: 2, folded: 9000, durationUs: 0, backoffMs: 0 },
  ])
  // These ranges are read from hours, from minutes, and partly from 10-second buckets.
  for (const length of [HOUR_MS, 3_000_000, 3_010_000]) {
    const [whole] = (await figuresOf('spread', { from: midnight, to: midnight + length, percentiles: true })).rows
    for (const [name, share] of Object.entries({ p50: 0.5, p95: 0.95, p99: 0.99 })) {
      expect(Math.abs(whole.durationMs[name] / (1000 * share) - 1)).toBeLessThan(0.025)
      expect(Math.abs(whole.backoffMs[name] / (10_000 * share) - 1)).toBeLessThan(0.025)
    }
  }
})

test('a span whose resend lands in another series still counts once', async () => {
  const span = { service: 'moved', time: midnight, traceId: 'a'.repeat(32), spanId: 'b'.repeat(16) }
  await record(store, [{ ...span, operation: '/users/7' }])
  await record(store, [{ ...span, operation: '(other)' }])
  for (const stepMs of [10_000, 60_000, HOUR_MS]) {
    expect((await figuresOf('moved', { stepMs, groupBy: ['operation'] })).rows).toMatchObject([{ attempts: 1 }])
  }
})

test('writes that race rebuilds, and rebuilds that race each other, lose nothing', async () => {
  const writing = Promise.all(
    Array.from({ length: 20 }, () => store.writer.write([blockOf([{ service: 'race', time: midnight }])])),
  )
  let written = false
  void writing.then(() => {
    written = true
  })
  while (!written) await Promise.all([store.rollups.round(), store.rollups.round()])
  await rollUp(store)
  expect((await figuresOf('race')).rows[0].attempts).toBe(20)
})

test('a slow process does not have its hour outranked by one that knew less', async () => {
  await record(store, [{ service: 'slow', time: midnight }])
  await store.writer.write([blockOf([{ service: 'slow', time: midnight }])])
  // Once the slow one has read that mark, a whole round's worth of newer ones comes. The other takes only those.
  const backfill = Array.from({ length: 720 }, (_, index) => ({ time: midnight + 60_000 + index * 10_000 }))
  const command = vi.fn((statement) => store.upkeep.command(statement))
  command.mockImplementationOnce(async (statement) => {
    await store.writer.write([blockOf(backfill)])
    await store.rollups.round()
    await store.upkeep.command(statement)
  })
  const query = (text) => store.upkeep.query(text)
  await new RollupBuilder({ command, query, insert: (table, rows) => store.upkeep.insert(table, rows) }).round()
  await rollUp(store)
  expect((await figuresOf('slow', { stepMs: HOUR_MS })).rows).toMatchObject([{ attempts: 2 }])
})

test('attempts that a crash left without a mark are rolled up at the next start', async () => {
  await store.upkeep.insertNative('attempts', [blockOf([{ service: 'unmarked' }]).rows])
  await store.writer.markUnfinished()
  await rollUp(store)
  expect((await figuresOf('unmarked')).rows[0].attempts).toBe(1)
})

test('any text reaches SQL as the same text', async () => {
  const nasty = fc.string({
    unit: fc.oneof(
      fc.constantFrom("'", '\\', '--', '/*', '\0', '\n', '{a:String}', '$$', ';'),
      fc.string({ unit: 'binary', maxLength: 1 }),
    ),
  })
  const texts = fc.sample(nasty, { seed: 1, numRuns: 300 })
  expect(await store.reads.query(sql`SELECT ${texts} AS texts, 2-${-1} AS three`)).toEqual([{ texts, three: 3 }])
})
