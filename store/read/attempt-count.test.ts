import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { floorTo, HOUR_MS } from '../../model/time.ts'
import { blockOf, openTestStore, record } from '../test/open.ts'
import { countAttempts } from './attempt-count.ts'

test('the count is that of the attempts, whichever of them are rolled up yet', async () => {
  const store = await openTestStore()
  onTestFinished(() => store.close())
  const start = floorTo(Date.now() - 5 * HOUR_MS, HOUR_MS)
  const time = fc.nat(3 * HOUR_MS).map((ms) => start + ms)
  const names = {
    service: fc.constantFrom('shop', 'cart'),
    operation: fc.constantFrom('read', 'write'),
    version: fc.constantFrom('1', '2'),
  }
  const attempts = fc
    .sample(fc.record({ time, folded: fc.constantFrom(0, 7), ...names }), { seed: 1, numRuns: 400, unbiased: true })
    // A summary counts at the start of its bucket.
    .map((one) => ({ ...one, serviceVersion: one.version, time: floorTo(one.time, one.folded ? 10_000 : 1) }))
  await record(store, attempts.slice(2))
  await store.intake.accept(blockOf(attempts.slice(0, 2)))

  const filters = fc.array(fc.record(names, { requiredKeys: [] }), { minLength: 1, maxLength: 2 })
  const property = fc.asyncProperty(time, time, filters, async (one, other, asked) => {
    const [from, to] = [Math.min(one, other), Math.max(one, other)]
    const matches = (attempt) =>
      asked.some((filter) => Object.keys(filter).every((key) => filter[key] === attempt[key]))
    const counted = attempts.filter((attempt) => attempt.time >= from && attempt.time < to && matches(attempt))
    expect(await countAttempts(store, { from, to }, asked)).toBe(
      counted.reduce((sum, { folded }) => sum + (folded || 1), 0),
    )
  })
  await fc.assert(property, { seed: 1, numRuns: 30, unbiased: true })
})
