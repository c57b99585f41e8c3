import { afterAll, beforeAll, expect, it } from 'vitest'
import type { Store } from '../index.ts'
import { sql } from '../sql.ts'
import { blockOf, openTestStore, type PartialAttempt, record } from '../test/open.ts'
import { countAttempts } from './attempt-count.ts'
import { readCalls } from './calls.ts'

const from = Math.floor(Date.now() / 3_600_000 - 4) * 3_600_000
const range = { from, to: from + 3_600_000 }

let store: Store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

/** A call whose attempts start at these offsets from the range's start, and of which the last succeeds. */
const call = (fields: PartialAttempt, ...offsets: number[]): PartialAttempt[] =>
  offsets.map((offset, index) => ({
    attempt: index + 1,
    time: from + offset,
    outcome: index + 1 < offsets.length ? 'retry' : 'success',
    ...fields,
  }))

async function read(service: string, limit?: number) {
  const { calls, series } = await readCalls(store, { range, filters: [{ service }], limit })
  const rows = await store.reads.query<{ id: string; correlation: string; numbers: number[]; weight: number }>(sql`
    SELECT sequence_id AS id, correlation_id AS correlation, steps.attempt AS numbers, is_whole, ending, weight, library
    FROM ${calls} ORDER BY id, correlation, steps[1].start_us`)
  return { rows, series, attemptCount: await countAttempts(store, range, [{ service }]) }
}

it('has each call with a failure once, and counts the rest', async () => {
  const service = 'plain'
  const spans = call({ service, sequenceId: 'a', traceId: '1'.repeat(32) }, 0, 100, 300).map((attempt, index) => ({
    ...attempt,
    spanId: `${index + 1}`.repeat(16),
  }))
  await record(store, [...spans, ...call({ service }, 5), { service, time: from, folded: 50 }])
  await record(store, [...spans, { service, time: from, folded: 7, attempt: 2 }])
  expect(await read(service)).toMatchObject({
    rows: [{ id: 'a', correlation: '1'.repeat(32), numbers: [1, 2, 3], is_whole: 1, ending: 'success', weight: 1 }],
    attemptCount: 61,
    series: [{ callsWithFailure: 1, oneIn: 1, foldedRetries: 7, unreadAttempts: 7 }],
  })
})

it('sees what was acknowledged a moment ago', async () => {
  await store.intake.accept(blockOf(call({ service: 'latest', sequenceId: 'a' }, 0, 10)))
  expect((await read('latest')).rows).toHaveLength(1)
})

it('follows a call past the end of the range, and marks one that began before it', async () => {
  const service = 'edges'
  await record(store, [
    ...call({ service, sequenceId: 'early' }, -100, 100, 200),
    ...call({ service, sequenceId: 'late' }, 3_599_000, 3_700_000, 6_000_000),
    ...call({ service, sequenceId: 'later' }, 3_600_000, 3_600_100),
    ...call({ service, sequenceId: 'late' }, 6_100_000, 6_100_100),
  ])
  expect((await read(service)).rows).toMatchObject([
    { id: 'early', numbers: [2, 3], is_whole: 0 },
    { id: 'late', numbers: [1, 2, 3], is_whole: 1 },
  ])
})

it('tells apart calls that share a sequence ID, and keeps a job whole across traces', async () => {
  const service = 'reused'
  const inTrace = (digit: string) => ({ service, sequenceId: '1', traceId: digit.repeat(32), correlationId: digit })
  await record(store, [
    ...call(inTrace('a'), 0, 100, 200),
    ...call(inTrace('b'), 50, 150),
    ...call(inTrace('b'), 500, 600),
    ...call({ ...inTrace('a'), service: 'another' }, 10, 20, 30, 40),
    ...call({ service, sequenceId: 'job', correlationId: 'job' }, 0, 1000, 2000),
    ...call({ service, sequenceId: 'job', correlationId: 'job' }, 5000, 6000),
  ])
  expect((await read(service)).rows.map(({ correlation, numbers }) => `${correlation} ${numbers}`)).toEqual([
    'a 1,2,3',
    'b 1,2',
    'b 1,2',
    'job 1,2,3',
    'job 1,2',
  ])
})

it('names no library for an inferred call', async () => {
  await record(store, call({ service: 'inferred', sequenceId: 'a', library: 'got', inferred: true }, 0, 10))
  expect((await read('inferred')).rows).toMatchObject([{ library: '' }])
})

it('samples whole calls of only the series that is past the limit', async () => {
  const calls = (operation: string, length: number) =>
    Array.from({ length }, (_, at) =>
      call({ service: 'storm', operation, sequenceId: `${operation}-${at}` }, at, at + 10, at + 30),
    ).flat()
  await record(store, [...calls('busy', 1000), ...calls('quiet', 250)])
  const { rows, series } = await read('storm', 250)
  expect(series).toMatchObject([
    { operation: 'busy', callsWithFailure: 1000, oneIn: 4, unreadAttempts: 2250 },
    { operation: 'quiet', callsWithFailure: 250, oneIn: 1, unreadAttempts: 0 },
  ])
  expect(rows.filter(({ id, weight }) => id.startsWith('quiet') && weight === 1)).toHaveLength(250)
  expect(rows.filter(({ id, weight }) => id.startsWith('busy') && weight === 4).length).toBeCloseTo(250, -2)
  expect(rows.every(({ numbers }) => numbers.length === 3)).toBe(true)
})
