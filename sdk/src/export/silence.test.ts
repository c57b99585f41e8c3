import { expect, test } from 'vitest'
import { Silence } from './silence.ts'

/** How long a silent collector is waited for, on a machine that has no idle CPU for the first `busyMs`. */
function waitedMs(isLocal: boolean, busyMs: number, resetAtMs?: number) {
  let now = 0
  const silence = new Silence(() => ({ idle: Math.max(now - busyMs, 0), total: now }))
  do {
    if (now === resetAtMs) silence.reset()
    now += 25
  } while (!silence.isTooLongAfter(25, isLocal))
  return now
}

test('a silent collector gets 750 ms from the last progress of a request', () => {
  expect(waitedMs(true, 0)).toBe(750)
  expect(waitedMs(true, 0, 500)).toBe(1250)
})

test('one on this machine is waited for until a CPU has been free for it, and one elsewhere is not', () => {
  expect(waitedMs(true, 3000)).toBe(3375)
  expect(waitedMs(false, 3000)).toBe(750)
})

test('a machine that reports no CPU times counts as idle', () => {
  const silence = new Silence(() => ({ idle: 0, total: 0 }))
  expect([400, 400].map((ms) => silence.isTooLongAfter(ms, true))).toEqual([false, true])
})
