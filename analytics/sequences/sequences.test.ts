import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { DAY_MS } from '../../model/time.ts'
import { startTestService } from '../../test/service.ts'
import { call, randomHex } from '../../test/spans.ts'

const START = Date.now() - 90 * 60_000

let service
beforeAll(async () => {
  service = await startTestService()
})
afterAll(() => service.stop())

const page = (query) => service.get(`/api/v1/sequences?${new URLSearchParams(query)}`)
const operations = async (query) => (await page(query)).sequences.map(({ operation }) => operation)
async function allPages(query) {
  const all = []
  for (let cursor = ''; cursor !== null; ) {
    const { sequences, nextCursor } = await page({ ...query, cursor })
    all.push(...sequences)
    cursor = nextCursor
  }
  return all
}

test('a look-up searches all that is stored, oldest first, and brings nested calls at any depth', async () => {
  const time = Date.now() - 20 * DAY_MS
  const outer = call(1, { correlationId: 'order-1', operation: 'outer', time })
  const middle = call(0, {
    service: 'b',
    operation: 'middle',
    parentSequenceId: outer[0].sequenceId,
    time: time + 2000,
  })
  const inner = call(2, { service: 'c', operation: 'inner', parentSequenceId: middle[0].sequenceId, time: time + 5000 })
  await service.send([
    ...call(0, { correlationId: 'order-1', operation: 'later' }),
    ...inner,
    ...middle,
    ...outer,
    ...call(1, { correlationId: 'order-10' }),
  ])

  expect(await operations({ correlationId: 'order-1' })).toEqual(['outer', 'middle', 'inner', 'later'])
  expect(await operations({ correlationId: 'order-1', from: 'now-1h' })).toEqual(['later'])
  expect(await operations({ correlationId: 'order-1', operation: 'later' })).toEqual(['later'])
  expect(await operations({ correlationId: middle[0].traceId.toUpperCase() })).toEqual(['middle', 'inner'])
  expect(await operations({ correlationId: inner[0].sequenceId })).toEqual(['inner'])
  expect(await page({ correlationId: 'nothing' })).toEqual({ sequences: [], nextCursor: null, truncated: false })
})

test('a random sequence ID that happens to have no letter brings its nested calls, and a padded counter does not', async () => {
  for (const [sequenceId, expected] of [
    ['7301958246013579', ['outer', 'inner']],
    ['0000000000000042', ['outer']],
  ]) {
    const correlationId = `digits-${sequenceId}`
    await service.send([
      ...call(1, { correlationId, sequenceId, operation: 'outer', time: START }),
      ...call(1, { service: 'b', operation: 'inner', parentSequenceId: sequenceId, time: START + 10 }),
    ])
    expect(await operations({ correlationId })).toEqual(expected)
  }
})

test('a trace ID in upper case, and a nested call, are found as soon as they are acknowledged', async () => {
  const [outer] = call(0, { operation: 'outer', traceId: 'abcdef12'.repeat(4) })
  await service.send([outer])
  expect(await operations({ correlationId: outer.traceId.toUpperCase() })).toEqual(['outer'])
  await service.send(call(0, { operation: 'inner', parentSequenceId: outer.sequenceId, time: Date.now() + 5 }))
  expect(await operations({ correlationId: outer.traceId })).toEqual(['outer', 'inner'])
})

test('an ID that occurs in 600 seconds, each to its last microsecond, is found in all of them', async () => {
  const first = Math.floor(Date.now() / 1000) - 3600
  const at = (second, id) => ({ correlationId: id, raw: { startTimeUnixNano: `${first + second}999999000` } })
  await service.send([at(-5, 'once'), ...Array.from({ length: 600 }, (_, second) => at(second, 'often'))])
  expect(await allPages({ correlationId: 'often', limit: 250 })).toHaveLength(600)
  expect(await allPages({ correlationId: 'once' })).toHaveLength(1)
})

test('a job retried on later days, in other traces, is one sequence', async () => {
  const spans = call(2).map((span, day) => ({ ...span, traceId: randomHex(16), time: Date.now() - (3 - day) * DAY_MS }))
  await service.send(spans)
  expect((await page({ correlationId: spans[1].traceId })).sequences).toMatchObject([
    { attemptCount: 3, outcome: 'success' },
  ])
})

test('a call that names itself as its parent, and a call of 1,000 attempts, come back whole', async () => {
  await service.send(call(999, { correlationId: 'long', sequenceId: 'loop', parentSequenceId: 'loop' }))
  expect(await allPages({ correlationId: 'long' })).toMatchObject([{ id: 'loop', attemptCount: 1000 }])
})

test.each(["o'; DROP TABLE attempts; --", '\\', '%', '{id:String}', '注文 🚀', ' padded ', 'x'.repeat(3000)])(
  'any text is an ID: %#',
  async (id) => {
    await service.send(call(1, { correlationId: id }))
    expect((await page({ correlationId: id })).sequences).toMatchObject([{ correlationId: id.slice(0, 1024) }])
  },
)

test('without an ID it lists the retried and failed, by outcome and error class', async () => {
  const at = (second, operation) => ({ service: 'listed', operation, time: Date.now() - 60_000 + second * 1000 })
  await service.send([
    ...call(0, at(0, 'clean')),
    ...call(1, { ...at(1, 'recovered'), errorClass: 'throttle' }),
    ...call(2, { ...at(2, 'exhausted'), outcome: 'gave_up', stopReason: 'max_attempts', errorClass: 'timeout' }),
    ...call(0, { ...at(3, 'refused'), outcome: 'gave_up', stopReason: 'permanent', errorClass: 'permanent' }),
    ...call(0, { ...at(4, 'waiting'), outcome: 'retry' }),
  ])
  const listed = (query) => operations({ service: 'listed', ...query })
  expect(await listed()).toEqual(['recovered', 'exhausted', 'refused', 'waiting'])
  expect(await listed({ order: 'newest', limit: 2 })).toEqual(['waiting', 'refused'])
  expect(await listed({ outcome: 'success' })).toEqual(['recovered'])
  expect(await listed({ outcome: 'retry' })).toEqual(['waiting'])
  expect(await listed({ outcome: 'gave_up', errorClass: 'timeout' })).toEqual(['exhausted'])
  expect(await listed({ errorClass: 'throttle' })).toEqual(['recovered'])
})

test('pages hold each sequence once and whole, however calls overlap', async () => {
  const calls = fc.array(fc.record({ failures: fc.nat(12), offset: fc.constantFrom(0, 0, 100, 150, 2000) }), {
    minLength: 1,
    maxLength: 12,
  })
  const property = fc.asyncProperty(
    calls,
    fc.integer({ min: 1, max: 5 }),
    fc.constantFrom('oldest', 'newest'),
    async (specs, limit, order) => {
      const [id, time] = [randomHex(6), Date.now() - 60_000]
      const sent = specs.map(({ failures, offset }) =>
        call(failures, { correlationId: id, service: id, time: time + offset }),
      )
      await service.send([...sent.flat(), ...sent.flat()])
      const brief = (sequences) => sequences.map((sequence) => `${sequence.id} ${sequence.attemptCount}`).sort()
      const expected = (least) =>
        sent
          .filter(({ length }) => length >= least)
          .map((spans) => `${spans[0].sequenceId} ${spans.length}`)
          .sort()
      expect(brief(await allPages({ correlationId: id, limit, order }))).toEqual(expected(1))
      expect(brief(await allPages({ service: id, limit, order }))).toEqual(expected(2))
    },
  )
  await fc.assert(property, { seed: 4, numRuns: 12 })
}, 240_000)

test('counters as sequence IDs keep orders apart, across services, processes and parents', async () => {
  const time = Date.now() - 60_000
  const order = (id, at) => [
    ...call(1, { service: 'cart', operation: `outer ${id}`, sequenceId: '1', correlationId: id, time: at }),
    ...call(2, {
      service: 'tax',
      operation: `inner ${id}`,
      sequenceId: '2',
      parentSequenceId: '1',
      correlationId: id,
      time: at + 1,
    }),
  ]
  await service.send([...order('2', time), ...order('order-b', time + 5)])
  for (const id of ['2', 'order-b']) {
    expect((await page({ correlationId: id })).sequences).toMatchObject([
      { operation: `outer ${id}`, attemptCount: 2 },
      { operation: `inner ${id}`, attemptCount: 3 },
    ])
  }
})

test('a counter that is used again for one order, after its call has ended, is another call', async () => {
  const spec = { sequenceId: '5', correlationId: 'twice' }
  await service.send([0, 9000].flatMap((offset) => call(1, { ...spec, time: Date.now() - 60_000 + offset })))
  expect((await page({ correlationId: 'twice' })).sequences).toMatchObject([{ attemptCount: 2 }, { attemptCount: 2 }])
})

test('a counter still ties attempts that each have a trace of their own', async () => {
  const spans = [0, 5000].flatMap((offset) => call(2, { sequenceId: '77', time: Date.now() - 60_000 + offset }))
  await service.send(spans.map((span) => ({ ...span, traceId: randomHex(16) })))
  expect((await page({ correlationId: '77' })).sequences).toMatchObject([{ attemptCount: 3 }, { attemptCount: 3 }])
})

test.each([' spaced-9 ', '"spaced-9"', "'spaced-9',", '“spaced-9”'])(
  'an ID is found as it is copied: %s',
  async (typed) => {
    await service.send([{ correlationId: 'spaced-9', traceId: '9'.repeat(32), spanId: '9'.repeat(16), time: START }])
    expect((await page({ correlationId: typed })).sequences).toMatchObject([{ correlationId: 'spaced-9' }])
  },
)

test("an ID's totals cover all its pages, and a link to one call opens its page", async () => {
  const calls = Array.from({ length: 350 }, (_, at) =>
    call(at === 300 ? 2 : 0, {
      correlationId: 'batch',
      time: START + at * 1000,
      outcome: at === 300 ? 'gave_up' : 'success',
    }),
  )
  await service.send(calls.flat())
  const id = calls[300][0].sequenceId
  const first = await page({ correlationId: 'batch', totals: true })
  expect(first.sequences).toHaveLength(100)
  expect(first.totals).toMatchObject({
    complete: true,
    calls: 350,
    failed: 1,
    attempts: 352,
    failedAttempts: 3,
    worst: { id },
  })
  const opened = await page({ correlationId: 'batch', call: id })
  expect([opened.sequences.length, opened.sequences[0].id, opened.nextCursor]).toEqual([50, id, null])
  const before = await page({ correlationId: 'batch', before: opened.previousCursor })
  expect(before.sequences.map((one) => one.id)).toEqual(calls.slice(200, 300).map(([span]) => span.sequenceId))
  expect((await page({ correlationId: 'batch', cursor: before.nextCursor })).sequences).toEqual(opened.sequences)
})

test('a rare class among calls that gave up fills the first page, and pages follow the starts', async () => {
  // Calls that began earlier give up later.
  const calls = Array.from({ length: 900 }, (_, at) =>
    call(1, { service: 'rare', outcome: 'gave_up', errorClass: at % 300 === 0 ? 'throttle' : 'timeout' }).map(
      (span, number) => ({
        ...span,
        time: START + (number === 0 ? at : 2000 - at) * 1000,
      }),
    ),
  )
  await service.send(calls.flat())
  const query = { service: 'rare', outcome: 'gave_up', order: 'newest', from: 'now-2h' }
  const rare = await page({ ...query, errorClass: 'throttle', limit: 10 })
  expect([rare.sequences.length, rare.nextCursor]).toEqual([3, null])
  const ids = (await allPages({ ...query, limit: 200 })).map(({ id }) => id)
  expect(ids).toEqual(calls.map(([span]) => span.sequenceId).reverse())
})

test('spans that give only their number get waits from the gaps, and outcomes from what followed', async () => {
  const bare = { traceId: randomHex(16), outcome: undefined, message: 'down', durationMs: 10 }
  await service.send([0, 110, 420].map((offset, at) => ({ ...bare, attempt: at + 1, time: START + offset })))
  const [found] = (await page({ correlationId: bare.traceId })).sequences
  expect(found.attempts.map(({ backoffMs, outcome }) => [backoffMs, outcome])).toEqual([
    [0, 'retry'],
    [100, 'retry'],
    [300, 'failure'],
  ])
})

test('an early report of a failure gives way to its outcome, in either order', async () => {
  for (const turn of [(spans) => spans, (spans) => spans.toReversed()]) {
    const [final] = call(0, { service: randomHex(4), outcome: 'gave_up', time: START })
    for (const span of turn([{ ...final, outcome: 'failure' }, final])) await service.send([span])
    expect((await page({ correlationId: final.traceId })).sequences).toMatchObject([
      { outcome: 'gave_up', attemptCount: 1 },
    ])
    expect(await allPages({ service: final.service, outcome: 'failure', from: 'now-2h' })).toEqual([])
  }
})

test('a 64-bit trace ID is found by its decimal form', async () => {
  await service.send(call(1, { operation: 'traced', traceId: `${'0'.repeat(16)}f00067aa0ba902b7` }))
  expect(await operations({ correlationId: String(0xf00067aa0ba902b7n) })).toEqual(['traced'])
})
