import { getEventListeners } from 'node:events'
import fc from 'fast-check'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { httpError } from '../../test/upstream.ts'
import { createPolicy, type PolicyOptions } from '../index.ts'
import { CubicRate } from './cubic.ts'

beforeEach(() => {
  vi.useFakeTimers({ now: Date.UTC(2027, 0, 1) })
  const draws = fc.sample(fc.noBias(fc.nat(999_999)), { seed: 7, numRuns: 5000 })
  let next = 0
  vi.spyOn(Math, 'random').mockImplementation(() => Number(draws[next++ % draws.length]) / 1e6)
})
afterEach(() => {
  vi.useRealTimers()
  vi.restoreAllMocks()
})

/** Runs a call that always fails with `error`. Returns when its attempts began, and the waits between them. */
async function fail(error: unknown, options: PolicyOptions = {}) {
  const began = performance.now()
  const starts: number[] = []
  const work = () => {
    starts.push(performance.now() - began)
    throw error
  }
  const ending = createPolicy(options)
    .retry(work, { idempotent: true })
    .catch((thrown) => ({ thrown, endedAt: performance.now() - began }))
  await vi.runAllTimersAsync()
  return { ...(await ending), starts, delays: starts.slice(1).map((start, at) => start - Number(starts[at])) }
}

test('the ceiling starts at 100 ms, or 500 ms after a throttle, and doubles up to 30 s', async () => {
  vi.spyOn(Math, 'random').mockReturnValue(1 - 1e-9)
  expect((await fail(httpError(503))).delays).toEqual([100, 200])
  const { delays } = await fail(httpError(429), { maxAttempts: 9, timeBudgetMs: Infinity })
  expect(delays).toEqual([500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000])
  expect((await fail(httpError(429), { maxAttempts: 99 })).starts.at(-1)).toBe(31_500)
})

test.each([0, 2000])('delays are spread evenly above a hint of %i ms', async (hint) => {
  const fifths = [0, 0, 0, 0, 0]
  for (let call = 0; call < 1000; call++) {
    const { delays } = await fail(httpError(429, { 'retry-after-ms': String(hint) }), { maxAttempts: 2 })
    fifths[Math.min(4, Math.floor((Number(delays[0]) - hint) / 100))]++
  }
  for (const count of fifths) expect(Math.abs(count - 200)).toBeLessThan(45)
})

test('a date 3 s ahead is waited for', async () => {
  const { delays } = await fail(httpError(429, { 'retry-after': new Date(Date.now() + 3000).toUTCString() }))
  expect(delays[0]).toBeGreaterThanOrEqual(3000)
})

test.each(['soon', '-3', '1000abc'])('Retry-After %s gives ordinary backoff', async (text) => {
  vi.spyOn(Math, 'random').mockReturnValue(0.5)
  expect((await fail(httpError(503, { 'retry-after': text }))).delays).toEqual([50, 100])
})

test('a hint beyond the budget ends the call at once, and one beyond a timer does not overflow', async () => {
  const error = httpError(429, { 'retry-after': '2200000' })
  expect(await fail(error)).toMatchObject({ thrown: error, starts: [0], endedAt: 0 })
  expect((await fail(error, { timeBudgetMs: Infinity })).delays[0]).toBeGreaterThan(2.2e9)
})

test.each([0, 100])('attempt 1,100 has a finite delay within the cap, from a base of %i', async (baseDelayMs) => {
  const { delays } = await fail(httpError(503), {
    maxAttempts: 1101,
    timeBudgetMs: Infinity,
    quota: false,
    baseDelayMs,
  })
  expect(delays).toHaveLength(1100)
  expect(Math.max(...delays)).toBeLessThanOrEqual(30_000)
})

test('the budget does not cut off a running attempt, but a timeout does, and is retried', async () => {
  const policy = createPolicy({ idempotent: true, timeBudgetMs: 1000 })
  const slow = policy.retry(() => new Promise((resolve) => setTimeout(resolve, 5000, 'done')), {})
  const signals: AbortSignal[] = []
  const stuck = policy
    .retry(({ signal }) => new Promise(() => signals.push(signal)), { attemptTimeoutMs: 50 })
    .catch((error) => error.name)
  await vi.runAllTimersAsync()
  expect([await slow, await stuck]).toEqual(['done', 'TimeoutError'])
  expect(signals.map(({ reason }) => reason.name)).toEqual(Array(3).fill('TimeoutError'))
})

test('whatever the options and failures, limits hold and nothing is left behind', async () => {
  const options = fc.record({
    maxAttempts: fc.integer({ min: 1, max: 12 }),
    baseDelayMs: fc.nat(2000),
    throttleBaseDelayMs: fc.nat(2000),
    maxDelayMs: fc.nat(5000),
    timeBudgetMs: fc.integer({ min: 1, max: 20_000 }),
    attemptTimeoutMs: fc.option(fc.integer({ min: 1, max: 500 }), { nil: undefined }),
    mode: fc.constantFrom('standard' as const, 'adaptive' as const),
  })
  const step = fc.record({
    status: fc.constantFrom(503, 503, 429, 429, 400, 200),
    hint: fc.oneof(fc.constant(0), fc.nat(3000)),
  })
  const abortAt = fc.option(fc.nat(5000))
  const holds = fc.asyncProperty(
    options,
    fc.array(step, { minLength: 12, maxLength: 12 }),
    abortAt,
    async (given, steps, at) => {
      const controller = new AbortController()
      const began = performance.now()
      const starts: number[] = []
      const abortTimer = at === null ? undefined : setTimeout(() => controller.abort(), at)
      const work = () => {
        const { status, hint } = steps[starts.push(performance.now() - began) - 1]
        if (status !== 200) throw httpError(status, { 'retry-after-ms': String(hint) })
      }
      const timersLeft = createPolicy(given)
        .retry(work, { idempotent: true, signal: controller.signal })
        .catch(() => {})
        .then(() => {
          clearTimeout(abortTimer)
          return vi.getTimerCount()
        })
      await vi.runAllTimersAsync()
      expect(await timersLeft).toBe(0)
      expect(getEventListeners(controller.signal, 'abort')).toEqual([])
      expect(starts.length).toBeLessThanOrEqual(given.maxAttempts)
      expect(starts.at(-1)).toBeLessThanOrEqual(Math.min(given.timeBudgetMs, at ?? Infinity))
      for (let retry = 1; retry < starts.length; retry++) {
        const { status, hint } = steps[retry - 1]
        const base = status === 429 ? given.throttleBaseDelayMs : given.baseDelayMs
        const delay = starts[retry] - starts[retry - 1]
        expect([503, 429]).toContain(status)
        expect(delay).toBeGreaterThanOrEqual(hint)
        if (given.mode === 'adaptive') continue
        expect(delay).toBeLessThanOrEqual(hint + 2 + Math.min(given.maxDelayMs, base * 2 ** (retry - 1)))
      }
    },
  )
  await fc.assert(holds, { seed: 3, numRuns: 300 })
})

test('throttled at 5 s while sending 10 a second, the allowed rate follows the CUBIC curve', () => {
  const rate = new CubicRate(0)
  const allowed: string[] = []
  for (let tenth = 1; tenth <= 80; tenth++) {
    rate.update(tenth === 50, tenth / 10)
    if (tenth % 10 === 0 && tenth >= 40) allowed.push(rate.allowed.toFixed(4))
  }
  expect(allowed).toEqual(['Infinity', '7.0000', '9.6489', '10.0000', '10.4533'])
})

test('adaptive mode sends far less to a server that throttles, and about as much gets through', async () => {
  async function offer100ASecondTo20(mode: PolicyOptions['mode']) {
    const policy = createPolicy({ mode, idempotent: true, timeBudgetMs: 1000 })
    const counts = { accepted: 0, throttled: 0 }
    let [tokens, filledAt] = [20, performance.now()]
    const work = async () => {
      await new Promise((resolve) => setTimeout(resolve, 100))
      tokens = Math.min(20, tokens + (performance.now() - filledAt) / 50)
      filledAt = performance.now()
      if (tokens >= 1) {
        tokens--
        return counts.accepted++
      }
      counts.throttled++
      throw httpError(429)
    }
    const traffic = setInterval(() => policy.retry(work, {}).catch(() => {}), 10)
    await vi.advanceTimersByTimeAsync(20_000)
    clearInterval(traffic)
    await vi.advanceTimersByTimeAsync(1100)
    expect(vi.getTimerCount()).toBe(0)
    return counts
  }
  const standard = await offer100ASecondTo20('standard')
  const adaptive = await offer100ASecondTo20('adaptive')
  expect(adaptive.throttled).toBeLessThan(standard.throttled / 10)
  expect(adaptive.accepted).toBeGreaterThan(standard.accepted * 0.75)
})

test('a first attempt that gets no turn within the budget is never sent', async () => {
  const policy = createPolicy({ mode: 'adaptive', idempotent: true, maxAttempts: 1 })
  await policy.retry(() => Promise.reject(httpError(429)), {}).catch(() => {})
  const work = vi.fn()
  const refused = policy.retry(work, { timeBudgetMs: 100 }).catch((error) => error.name)
  await vi.runAllTimersAsync()
  expect(await refused).toBe('RateLimitedError')
  expect(work).not.toHaveBeenCalled()
})
