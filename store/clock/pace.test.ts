import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { advance, paceAt, skipEmptyTime, TOLERANCE_MS } from './pace.ts'

const START = Date.UTC(2027, 0, 1)

/** Each stretch is [how far the clock is off, minutes of running]. */
function run(stretches) {
  let [pace, real] = [paceAt(START), START]
  for (const [offMs, minutes] of stretches) {
    for (let minute = 0; minute < minutes; minute++) {
      real += MINUTE_MS
      pace = advance(pace, real + offMs, MINUTE_MS)
    }
  }
  return { ...pace, aheadMs: pace.time - real }
}

test('a clock that is wrong for up to an hour at a time moves nothing', () => {
  const days = fc.integer({ min: -20_000, max: 20_000 }).map((day) => day * DAY_MS)
  const accidents = fc.array(fc.tuple(days, fc.integer({ min: 1, max: 60 })), { maxLength: 10 })
  fc.assert(
    fc.property(accidents, (list) => run([...list.flatMap((accident) => [[0, 1], accident])]).aheadMs === 0),
    { seed: 1 },
  )
})

test('one that stays wrong costs a day an hour at most, and that is given back', () => {
  expect(run([[450 * DAY_MS, 180]]).aheadMs).toBeLessThanOrEqual(2 * DAY_MS + TOLERANCE_MS)
  expect(
    run([
      [450 * DAY_MS, 180],
      [0, 200],
    ]),
  ).toMatchObject({ aheadMs: 0, gapMs: 0 })
})

test('a service that was off for a month has caught up after 32 hours', () => {
  expect(run([[30 * DAY_MS, 32 * 60]])).toMatchObject({ aheadMs: 30 * DAY_MS, gapMs: 0 })
})

test('so does one that runs for only half an hour in twelve', () => {
  const days = Array.from({ length: 60 }, (_, day) => [(day + 1) * 11.5 * HOUR_MS, 30])
  expect(run(days).gapMs).toBeLessThan(2 * DAY_MS)
})

test('time in which nothing is stored is skipped, in either direction', () => {
  const stored = { from: START - DAY_MS, to: START - HOUR_MS }
  expect(skipEmptyTime({ time: 0, gapMs: START, heldMs: 0 }, stored).time).toBe(stored.from)
  expect(skipEmptyTime({ time: 2 * START, gapMs: -START, heldMs: 0 }, stored).time).toBe(START)
  expect(skipEmptyTime({ time: stored.to, gapMs: 450 * DAY_MS, heldMs: 0 }, stored).time).toBe(stored.to)
})
