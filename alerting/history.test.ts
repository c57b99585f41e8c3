import { afterAll, beforeAll, expect, test } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../model/time.ts'
import { openTestStore, record } from '../store/test/open.ts'
import { Evaluator } from './evaluator.ts'
import { History } from './history.ts'
import { readNormalMinutes, readWindows } from './rule-inputs.ts'
import { toRule } from './rules.ts'
import { stepThrough } from './step-through.ts'

const from = floorTo(Date.now() - 30 * HOUR_MS, HOUR_MS)
const range = { from, to: from + 7 * HOUR_MS }
/** By service, in minutes. History is read in parts of three hours, and the first two outages cross their ends. */
const OUTAGES = { across: [175, 200], ending: [355, 360], within: [100, 102], calm: [0, 0] }

let store
beforeAll(async () => {
  store = await openTestStore()
  const attempts = Object.entries(OUTAGES).flatMap(([service, [first, end]]) =>
    Array.from({ length: 7 * 180 }, (_, step) => {
      const time = from + step * 20_000
      const isDown = time >= from + first * MINUTE_MS && time < from + end * MINUTE_MS
      const failures = isDown ? [{ service, time, attempt: 2, outcome: 'retry', folded: 60 }] : []
      return [{ service, time, folded: 30 }, { service, time, operation: 'other', folded: 10 }, ...failures]
    }).flat(),
  )
  await record(store, attempts)
})
afterAll(() => store.close())

test.each([
  ['retry_rate', false],
  ['retry_rate_jump', false],
  ['error_rate', true],
])('reading only the suspects of %s gives the alerts that reading everything does', async (signal, perOperation) => {
  const rule = toRule({ name: 'draft', signal, perOperation })
  const replay = async (snapshotsFor) => {
    const evaluator = new Evaluator()
    const begun = []
    for await (const snapshot of snapshotsFor(evaluator)) begun.push(...evaluator.evaluate([rule], snapshot))
    return begun.map(({ id, ...alert }) => alert)
  }
  const [figures, minutes] = [await readWindows(store, [rule], range), await readNormalMinutes(store, [rule], range)]
  const expected = await replay(() => stepThrough(figures, minutes, range.from, range.to))
  expect(expected.map(({ service, state }) => `${service} ${state}`)).toEqual(
    ['within', 'across', 'ending'].map((service) => `${service} resolved`),
  )
  expect(await replay(({ open }) => new History(store, rule, range).ofSuspects(open))).toEqual(expected)
})

test('an empty range has no snapshots', async () => {
  const history = new History(store, toRule({ name: 'draft', signal: 'retry_rate' }), { from, to: from })
  for (const snapshots of [history.ofSuspects([]), history.ofWorst([], 10)]) {
    expect((await snapshots.next()).done).toBe(true)
  }
})

test('a range is refused for the work that its suspects need, with a length that is taken', async () => {
  const start = from - 5 * DAY_MS
  const failures = Array.from({ length: 1000 * 72 }, (_, at) => ({
    environment: 'flaky',
    service: `s${at % 1000}`,
    time: start + Math.floor(at / 1000) * HOUR_MS,
    attempt: 2,
  }))
  await record(store, failures)
  const rule = toRule({ name: 'draft', signal: 'retry_rate', environment: 'flaky' })
  const first = (hours) => new History(store, rule, { from: start, to: start + hours * HOUR_MS }).ofSuspects([]).next()
  await expect(first(72)).rejects.toThrow('1000 series that pass the threshold in it. Choose at most 2d7h')
  expect((await first(55)).done).toBe(false)
})
