import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { commonErrors, leadingError } from '../../store/read/errors.ts'
import { record } from '../../store/test/open.ts'
import { startTestService } from '../../test/service.ts'
import { randomHex } from '../../test/spans.ts'

const START = Date.now() - 30 * 60_000

let service
beforeAll(async () => {
  service = await startTestService()
})
afterAll(() => service.stop())

const breakdown = (name) => service.get(`/api/v1/breakdown?service=${name}`)
const failures = (name, count, textOf, time = START) =>
  Array.from({ length: count }, (_, at) => ({
    service: name,
    outcome: 'retry',
    errorType: 'Error',
    errorMessage: textOf(at),
    time: time + at,
  }))

test('errors are grouped by their text, with numbers and IDs masked', async () => {
  await record(service.store, [
    ...failures('texts', 5880, () => 'pool exhausted'),
    ...failures('texts', 2, (at) => `order 7${at} of cus_9f${at}a has no currency`, START + 10_000),
  ])
  expect((await breakdown('texts')).topErrors).toMatchObject([
    { count: 5880, pattern: 'pool exhausted' },
    { count: 2, pattern: 'order # of # has no currency', message: 'order 71 of cus_9f1a has no currency' },
  ])
  const series = { environment: '', service: 'texts', dependency: 'payments', operation: null }
  const [errors] = (await commonErrors(service.store.reads, [series], { from: START, to: Date.now() })).values()
  expect(leadingError(errors, false)).toBe('Error: pool exhausted')
})

test('top errors agree with a plain count, whatever is resent, folded or sent by a neighbour', async () => {
  const error = fc.record({
    word: fc.constantFrom('refused', 'reset', 'locked'),
    number: fc.nat(999),
    folded: fc.constantFrom(0, 0, 40),
  })
  const property = fc.asyncProperty(fc.array(error, { minLength: 1, maxLength: 40 }), async (errors) => {
    const name = randomHex(6)
    const attempts = errors.map(({ word, number, folded }, at) => ({
      ...failures(name, 1, () => `${word} at row ${number}`, START + at)[0],
      folded,
      spanId: randomHex(8),
      traceId: randomHex(16),
    }))
    await record(service.store, [
      ...attempts,
      ...attempts.slice(0, 5),
      ...failures('neighbour', 50, () => 'reset at row 1'),
    ])
    const expected = {}
    for (const { word, folded } of errors) expected[word] = (expected[word] ?? 0) + (folded || 1)
    const { topErrors } = await breakdown(name)
    expect(Object.fromEntries(topErrors.map(({ message, count }) => [message.split(' ')[0], count]))).toEqual(expected)
  })
  await fc.assert(property, { seed: 7, numRuns: 8 })
})

test('spans that give only their number have waits, and endings that are known to be unknown', async () => {
  const spans = Array.from({ length: 100 }, (_, at) => {
    const bare = { service: 'bare', traceId: randomHex(16), outcome: undefined, durationMs: 10 }
    const last = { ...bare, attempt: 2, time: START + at + 310, message: at < 90 ? 'down' : undefined }
    return [{ ...bare, time: START + at, message: 'down' }, last]
  })
  await service.send(spans.flat())
  await service.settle()
  expect((await breakdown('bare')).backoff).toEqual([{ fromMs: 250, toMs: 500, retries: 100 }])
  expect((await service.get('/api/v1/rates?service=bare')).rows).toMatchObject([
    { calls: 100, successes: 10, unfinished: 90, waitedMs: null, untimedRetries: 100 },
  ])
})
