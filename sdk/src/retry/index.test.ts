import { getEventListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import pRetry from 'p-retry'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { captureWarnings } from '../../test/calls.ts'
import { startRecording } from '../../test/sink.ts'
import { httpError, QUICK, startUpstream } from '../../test/upstream.ts'
import { createPolicy, currentAttempt, observe, type RetryOptions, retry } from '../index.ts'
import { Throttles } from './throttles.ts'

const SAFE = { ...QUICK, idempotent: true, quota: false }
const failing = (error: unknown = httpError(503)) => vi.fn(() => Promise.reject(error))
const longWait = () => httpError(503, { 'retry-after': '30' })

afterEach(() => vi.restoreAllMocks())

test('503, reset, 200 is one sequence of three spans that keeps both failures', async () => {
  const recording = await startRecording()
  const upstream = await startUpstream([503, 'reset', 200])
  const keys = new Set<string>()
  const response = await retry(
    ({ signal, idempotencyKey }) => {
      keys.add(idempotencyKey)
      return fetch(upstream.url, { signal })
    },
    { ...QUICK, operation: 'load', dependency: 'three', idempotent: true, correlationId: 1042 },
  )
  expect([await response.text(), keys.size]).toEqual(['answer 3', 1])
  await recording.flush()
  const common = { operation: 'load', dependency: 'three', library: 'retrylens', correlationId: '1042', maxAttempts: 3 }
  expect(recording.sequences()).toMatchObject([
    [
      { ...common, attempt: 1, outcome: 'retry', errorClass: 'transient', statusCode: 503, quotaAvailable: 486 },
      { attempt: 2, outcome: 'retry', errorType: 'ECONNRESET', errorMessage: 'fetch failed: read ECONNRESET' },
      { attempt: 3, outcome: 'success', quotaAvailable: 486, quotaCapacity: 500, plannedBackoffMs: expect.any(Number) },
    ],
  ])
})

test.each([
  ['permanent', 1, httpError(400), {}],
  ['permanent', 1, Object.assign(httpError(429), { code: 'insufficient_quota' }), {}],
  ['not_idempotent', 1, httpError(503), { idempotent: false }],
  ['max_attempts', 3, httpError(503), {}],
  ['max_attempts', 3, Object.assign(new Error(), { code: 'ECONNREFUSED' }), { idempotent: false }],
  ['time_budget', 1, httpError(429, { 'retry-after': '2200000' }), {}],
  ['quota', 2, httpError(503), { quota: { capacity: 27 } }],
])('stops with %s after %i, and throws the error itself', async (stopReason, attempts, error, options) => {
  const recording = await startRecording()
  await expect(retry(failing(error), { ...SAFE, ...options })).rejects.toBe(error)
  await recording.flush()
  expect(recording.figures()).toMatchObject({ attempts, failed: 1, stopReasons: { [stopReason]: 1 } })
})

test("a bug's TypeError is not retried, and the user is told once how to classify it", async () => {
  const stderr = vi.spyOn(console, 'error').mockImplementation(() => {})
  const work = failing(new TypeError('x is not a function'))
  for (let call = 0; call < 2; call++) await expect(retry(work, SAFE)).rejects.toThrow('x is not')
  expect(work).toHaveBeenCalledTimes(2)
  expect(stderr.mock.calls).toEqual([[expect.stringContaining('classify:')]])
})

test.each([
  [new Error('mine'), () => 'transient', 3],
  [httpError(503), () => 'permanent', 1],
  [httpError(503), () => undefined, 3],
  [httpError(503), () => ({ retryAfterMs: 1e6 }), 1],
  [httpError(400), () => 'nonsense', 1],
  [httpError(503), () => Promise.reject(new Error('async')), 3],
  [httpError(503), () => JSON.parse('{'), 3],
])('classify: %s with %s makes %i attempts', async (error, classify, attempts) => {
  vi.spyOn(console, 'error').mockImplementation(() => {})
  const work = failing(error)
  await expect(retry(work, { ...SAFE, classify } as RetryOptions)).rejects.toBe(error)
  expect(work).toHaveBeenCalledTimes(attempts)
})

test('onFailure hears each original failure inside its attempt, and can change nothing', async () => {
  vi.spyOn(console, 'error').mockImplementation(() => {})
  const error = httpError(503)
  const heard: unknown[] = []
  const onFailure: RetryOptions['onFailure'] = (failed) => {
    heard.push([failed.error, failed.errorClass, failed.attempt, currentAttempt()?.attempt])
    failed.errorClass = 'permanent'
    if (failed.attempt === 1) throw new Error('hook')
    return Promise.reject(new Error('async hook'))
  }
  await expect(retry(failing(error), { ...SAFE, onFailure })).rejects.toBe(error)
  expect(heard).toEqual([1, 2, 3].map((attempt) => [error, 'transient', attempt, attempt]))
})

test.each([
  [{ idempotent: undefined }, '"idempotent" is required'],
  [{ maxAttempts: 0 }, '"maxAttempts" must be'],
  [{ maxAttempts: '3' }, `not '3'`],
  [{ baseDelayMs: Number.NaN }, '"baseDelayMs"'],
  [{ timeBudgetMs: -1 }, '"timeBudgetMs"'],
  [{ mode: 'fast' }, '"mode"'],
  [{ quota: { capacity: -1 } }, '"quota.capacity"'],
  [{ signal: new AbortController() }, '"signal"'],
  [{ retries: 3 }, 'no option "retries"'],
])('%j is refused before any attempt', async (options, message) => {
  const work = vi.fn()
  await expect(retry(work, { ...SAFE, ...options } as RetryOptions)).rejects.toThrow(message)
  expect(work).not.toHaveBeenCalled()
})

test('options that change between calls are checked and applied again', async () => {
  const options = { ...SAFE, operation: 'changing', maxAttempts: 2 }
  const work = failing()
  for (const maxAttempts of [2, 2, 1]) await retry(work, Object.assign(options, { maxAttempts })).catch(() => {})
  expect(work).toHaveBeenCalledTimes(5)
  await expect(retry(work, { ...options, extra: 1 } as RetryOptions)).rejects.toThrow('"extra"')
  await expect(retry(work, { operation: 'changing' } as RetryOptions)).rejects.toThrow('"idempotent"')
})

test('a result that only resembles a response is a success, to the caller and in the counts', async () => {
  const recording = await startRecording()
  const row = { status: 503, headers: 'content-type: text/plain' }
  expect(await retry(() => row, SAFE)).toBe(row)
  await recording.flush()
  expect(recording.attempts()).toMatchObject([{ outcome: 'success', statusCode: undefined }])
})

test('a policy checks its options when it is made', () => {
  expect(() => createPolicy({ maxDelayMs: -1 })).toThrow('"maxDelayMs"')
})

describe('during a long wait', () => {
  /** Fails once, and asks for a wait of 30 s, which the test ends by hand. */
  async function backOff(options: Partial<RetryOptions>) {
    const recording = await startRecording()
    const timers = vi.spyOn(globalThis, 'setTimeout')
    const work = vi.fn().mockRejectedValueOnce(longWait())
    const call = retry(work, { ...SAFE, ...options }).catch(() => {})
    const waiting = () => timers.mock.calls.findIndex(([, ms = 0]) => ms > 30_000)
    await expect.poll(waiting).not.toBe(-1)
    const endWait = async () => {
      clearTimeout(timers.mock.results[waiting()].value)
      timers.mock.calls[waiting()][0]()
      await call
      await recording.flush()
    }
    return { recording, endWait }
  }

  test('the failure is exported with no flush, and counts once', async () => {
    const { recording, endWait } = await backOff({ quota: { capacity: 100 } })
    const exported = expect.poll(() => recording.attempts(), { timeout: 20_000 })
    await exported.toMatchObject([{ outcome: 'failure', retryAfterMs: 30_000, quotaAvailable: 86 }])
    await endWait()
    expect(recording.figures()).toMatchObject({ attempts: 2, recovered: 1, failed: 0 })
    expect(recording.attempts()).toMatchObject([{ outcome: 'retry' }, { outcome: 'success' }])
  })

  test.each<[string, Partial<RetryOptions>]>([
    ['an abort', { signal: new AbortController().signal }],
    ['the rate limiter', { mode: 'adaptive' }],
    ['a late timer', { timeBudgetMs: 30_990 }],
  ])('that %s could make the last, the outcome is left open', async (_, options) => {
    const { recording, endWait } = await backOff(options)
    await recording.flush()
    expect(recording.attempts()).toMatchObject([{ outcome: 'failure' }])
    await endWait()
    expect(recording.attempts()).toMatchObject([{ outcome: 'retry' }, { outcome: 'success' }])
  })
})

test('a call that the rate limiter never lets out is no attempt, and the user is told', async () => {
  const warnings = captureWarnings()
  const recording = await startRecording()
  const policy = createPolicy({ operation: 'limited', mode: 'adaptive', idempotent: true, maxAttempts: 1 })
  const work = failing(httpError(429))
  await policy.retry(work, {}).catch(() => {})
  const refused = retry(() => policy.retry(work, { timeBudgetMs: 1 }), { ...SAFE, operation: 'outer' })
  await expect(refused).rejects.toMatchObject({ name: 'RateLimitedError' })
  await recording.flush()
  expect([work.mock.calls.length, recording.figures({ operation: 'limited' }).attempts]).toEqual([1, 1])
  expect(recording.attempts({ operation: 'outer' })).toMatchObject([{ stopReason: 'nested' }])
  expect(warnings).toEqual([expect.stringContaining('"limited" was not sent')])
})

describe('aborting', () => {
  test.each([
    ['a wait', () => Promise.reject(longWait())],
    ['an attempt that ignores its signal', () => new Promise(() => {})],
  ])("during %s rejects with the signal's reason", async (_, work) => {
    const recording = await startRecording()
    const controller = new AbortController()
    const reason = new Error('shutting down')
    setTimeout(() => controller.abort(reason), 10)
    await expect(retry(work, { ...SAFE, signal: controller.signal })).rejects.toBe(reason)
    await recording.flush()
    expect(recording.attempts()).toMatchObject([{ outcome: 'gave_up', stopReason: 'aborted' }])
  })

  test('beforehand makes no attempt', async () => {
    const work = vi.fn()
    await expect(retry(work, { ...SAFE, signal: AbortSignal.abort('early') })).rejects.toBe('early')
    expect(work).not.toHaveBeenCalled()
  })

  test('100 calls on one signal share a listener, and leave none', async () => {
    const { signal } = new AbortController()
    const calls = Array.from({ length: 100 }, () =>
      retry(({ attempt, signal }) => (attempt < 2 ? Promise.reject(httpError(503)) : sleep(1, 0, { signal })), {
        ...SAFE,
        signal,
      }),
    )
    expect(getEventListeners(signal, 'abort')).toHaveLength(1)
    await Promise.all(calls)
    expect(getEventListeners(signal, 'abort')).toEqual([])
  })
})

describe('the quota', () => {
  test.each([
    [503, 35],
    [429, 100],
  ])('allows constant %is only %i retries, lets first attempts out, and refills', async (status, retries) => {
    const options = { ...QUICK, dependency: `down ${status}`, idempotent: true }
    const work = failing(httpError(status))
    await Promise.allSettled(Array.from({ length: 200 }, () => retry(work, options)))
    expect(work).toHaveBeenCalledTimes(200 + retries)

    const attemptsOf = async (call: (work: () => unknown) => Promise<unknown>) => {
      const probe = failing(httpError(status))
      await call(probe).catch(() => {})
      return probe.mock.calls.length
    }
    expect(await attemptsOf((probe) => retry(probe, { ...options, operation: 'other' }))).toBe(1)
    expect(await attemptsOf((probe) => retry(probe, { ...options, dependency: 'healthy' }))).toBe(3)
    expect(await attemptsOf((probe) => createPolicy(options).retry(probe, {}))).toBe(3)
    for (let success = 0; success < 5; success++) await retry(() => 'ok', options)
    expect(await attemptsOf((probe) => retry(probe, options))).toBe(2)
  })

  test('buckets are bounded, and a drained one outlasts full ones', () => {
    const throttles = new Throttles(true)
    const full = throttles.quota('full', true)
    const drained = throttles.quota('drained', true)
    drained?.take('transient')
    for (let host = 0; host < 5000; host++) throttles.quota(`host ${host}`, true)
    expect(throttles.quota('drained', true)).toBe(drained)
    expect(throttles.quota('full', true)).not.toBe(full)
  })
})

describe('layers', () => {
  test.each<[string, (inner: () => Promise<unknown>) => Promise<unknown>]>([
    ['rethrows', (inner) => inner()],
    ['throws another error', (inner) => inner().catch(() => Promise.reject(new Error('mine')))],
    ['returns a response', (inner) => inner().catch(() => new Response('', { status: 502 }))],
    ['has a layer between', (inner) => retry(inner, SAFE)],
    ['hides it two deep', (inner) => retry(() => inner().catch(() => {}), SAFE).then(failing())],
  ])('3 x 3 sends 3 when the outer attempt %s', async (_, outer) => {
    const recording = await startRecording()
    const work = failing()
    await retry(() => outer(() => retry(work, SAFE)), { ...SAFE, operation: 'outer' }).catch(() => {})
    expect(work).toHaveBeenCalledTimes(3)
    await recording.flush()
    expect(recording.attempts({ operation: 'outer' })).toMatchObject([{ stopReason: 'nested' }])
  })

  test('an observed loop counts as a layer', async () => {
    const work = failing()
    const inner = () =>
      observe({ operation: 'inner' }, (attempt) => pRetry(() => attempt(work), { retries: 2, minTimeout: 1 }))
    await retry(inner, SAFE).catch(() => {})
    expect(work).toHaveBeenCalledTimes(3)
  })

  test.each([
    [{ retryNested: true }, {}, 9],
    [{}, { maxAttempts: 1 }, 3],
  ])('outer %j around inner %j sends %i', async (outer, inner, requests) => {
    const work = failing()
    await retry(() => retry(work, { ...SAFE, ...inner }), { ...SAFE, ...outer }).catch(() => {})
    expect(work).toHaveBeenCalledTimes(requests)
  })

  test('an inner call does not wait beyond the outer budget', async () => {
    const work = failing(longWait())
    await expect(retry(() => retry(work, SAFE), { ...SAFE, timeBudgetMs: 20_000 })).rejects.toThrow('503')
    expect(work).toHaveBeenCalledTimes(1)
  })

  test('no attempt starts after the outer budget, even when a timer is late', async () => {
    const work = failing(httpError(503, { 'retry-after-ms': '20' }))
    const call = retry(() => retry(work, SAFE), SAFE)
    vi.spyOn(performance, 'now')
      .mockReturnValueOnce(performance.now())
      .mockReturnValue(performance.now() + 61_000)
    await expect(call).rejects.toThrow('503')
    expect(work).toHaveBeenCalledTimes(1)
  })

  test.each([{ attemptTimeoutMs: 10, maxAttempts: 1 }, 'signal'])(
    'inner calls end with the outer %j',
    async (limit) => {
      const work = failing(longWait())
      const errors: string[] = []
      const outer = async () => {
        for (let call = 0; call < 2; call++) await retry(work, SAFE).catch(({ name }) => errors.push(name))
      }
      const options = typeof limit === 'object' ? limit : { signal: AbortSignal.timeout(10) }
      await expect(retry(outer, { ...SAFE, ...options })).rejects.toMatchObject({ name: 'TimeoutError' })
      await expect.poll(() => errors).toEqual(['TimeoutError', 'TimeoutError'])
      expect(work).toHaveBeenCalledTimes(1)
    },
  )

  test('work that outlives an attempt is not bound by it', async () => {
    const work = failing()
    let later: Promise<unknown> | undefined
    const outer = () => {
      later = sleep(20).then(() => retry(work, SAFE))
    }
    await retry(outer, { ...SAFE, timeBudgetMs: 1 })
    await expect(later).rejects.toThrow('503')
    expect(work).toHaveBeenCalledTimes(3)
  })
})
