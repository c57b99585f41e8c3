import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import pRetry from 'p-retry'
import { describe, expect, test, vi } from 'vitest'
import { call, reset } from '../test/calls.ts'
import { startRecording } from '../test/sink.ts'
import { currentAttempt, observe, withCorrelationId } from './index.ts'
import { activeAttempt, beginCall } from './recorder/index.ts'

const charge = { operation: 'charge', dependency: 'payments' }
const quickly = { retries: 2, minTimeout: 0 }

describe.each([true, false])('the observed code is unchanged (started: %s)', (started) => {
  test('same result, same error object, same number of tries', async () => {
    if (started) await startRecording()
    const result = {}
    expect(await observe(charge, (attempt) => attempt(async () => result))).toBe(result)
    const error = reset()
    const work = vi.fn().mockRejectedValue(error)
    await expect(observe(charge, (attempt) => pRetry(() => attempt(work), quickly))).rejects.toBe(error)
    expect(work.mock.calls).toEqual([[], [], []])
  })

  test('synchronous code stays synchronous, a lazy thenable runs once, a body stays unread', async () => {
    if (started) await startRecording()
    expect(observe(charge, (attempt) => attempt(() => 7))).toBe(7)
    const then = vi.fn((resolve) => resolve('rows'))
    expect(await observe(charge, (attempt) => attempt(() => ({ then })))).toBe('rows')
    expect(then).toHaveBeenCalledOnce()
    const response = await observe(charge, (attempt) => attempt(async () => new Response('busy', { status: 503 })))
    expect(await response.text()).toBe('busy')
  })

  test('whatever is thrown comes back', async () => {
    if (started) await startRecording()
    const { proxy, revoke } = Proxy.revocable({}, {})
    revoke()
    for (const thrown of [undefined, null, 'text', Symbol('odd'), Object.create(null), proxy]) {
      let caught: unknown = 'nothing'
      try {
        observe(charge, (attempt) =>
          attempt(() => {
            throw thrown
          }),
        )
      } catch (error) {
        caught = error
      }
      expect(caught === thrown).toBe(true)
    }
  })
})

test('503, reset, 200 is three spans of one sequence and one trace, with both failures kept', async () => {
  const recording = await startRecording()
  const work = vi
    .fn()
    .mockResolvedValueOnce(new Response('', { status: 503, headers: { 'retry-after': '2' } }))
    .mockRejectedValueOnce(reset())
    .mockResolvedValueOnce(new Response(''))
  await observe({ ...charge, idempotent: true, idempotencyKey: 'secret-key' }, async (attempt) => {
    await attempt(work)
    await sleep(30)
    await attempt(work).catch(() => {})
    await attempt(work)
  })
  await recording.flush()
  const attempts = recording.attempts()
  expect(attempts).toMatchObject([
    { attempt: 1, outcome: 'retry', errorClass: 'transient', statusCode: 503, retryAfterMs: 2000, backoffMs: 0 },
    { attempt: 2, outcome: 'retry', errorType: 'ECONNRESET', errorMessage: 'socket hang up' },
    { attempt: 3, outcome: 'success', statusCode: 200, errorClass: undefined, idempotent: true },
  ])
  expect(attempts[1].backoffMs).toBeGreaterThan(25)
  for (const each of attempts)
    expect(each).toMatchObject({ ...charge, sequenceId: attempts[0].spanId, traceId: attempts[0].traceId })
  expect(attempts[0].idempotencyKeyHash).toMatch(/^[0-9a-f]{16}$/)
  expect(recording.requests[0].body).not.toContain('secret-key')
})

test('a stop reason is given only where it is known', async () => {
  const recording = await startRecording()
  call(3)
  call(3, { maxAttempts: undefined })
  await recording.flush()
  expect(recording.figures().stopReasons).toEqual({ max_attempts: 1, unknown: 1 })
})

test('polling gives calls and no retries', async () => {
  const recording = await startRecording()
  await observe(charge, async (attempt) => {
    for (let page = 0; page < 3; page++) await attempt(async () => 'pending')
  })
  await recording.flush()
  expect(recording.figures()).toMatchObject({ calls: 3, retries: 0 })
})

test('an attempt that the loop stopped waiting for is still recorded once', async () => {
  const recording = await startRecording()
  let slow: Promise<unknown> | undefined
  await observe(charge, async (attempt) => {
    slow = attempt(() => sleep(20).then(() => Promise.reject(reset()))).catch(() => {})
    await attempt(async () => 'done')
  })
  await slow
  await recording.flush()
  expect(recording.attempts().map(({ outcome }) => outcome)).toEqual(['retry', 'success'])
})

test('a loop that goes on after its caller has left gives up only once', async () => {
  const recording = await startRecording()
  let loop: Promise<unknown> | undefined
  observe(charge, (attempt) => {
    loop = pRetry(() => attempt(() => Promise.reject(reset())), quickly).catch(() => {})
  })
  await loop
  await recording.flush()
  expect(recording.attempts().map(({ outcome }) => outcome)).toEqual(['gave_up', 'failure', 'failure'])
})

test('a job that starts its next run from inside an attempt does not keep its past runs', async () => {
  const kept = await new Promise((resolve) => {
    const run = (left: number): unknown =>
      observe(charge, (attempt) =>
        attempt(async () => {
          await null
          if (left > 0) return void run(left - 1)
          await sleep(1)
          let runs = 0
          for (let each = activeAttempt(); each; each = each.call.enclosing) runs++
          resolve(runs)
        }),
      )
    run(1000)
  })
  expect(kept).toBeLessThan(10)
})

test('a failure counts before its sequel, and stays a `failure` if the process stops first', async () => {
  const recording = await startRecording()
  const waiting = beginCall(charge)
  waiting.attempt().fail(reset())
  await recording.flush()
  expect(recording.attempts()).toMatchObject([{ outcome: 'failure' }])
  await recording.shutdown()
  waiting.end('aborted')
  expect(recording.attempts()).toMatchObject([{ outcome: 'failure', stopReason: undefined }])
})

test('long texts are scrubbed before they are cut, between characters', async () => {
  const recording = await startRecording()
  for (const message of [`${'x'.repeat(1000)} https://user:${'secret'.repeat(9)}@host`, `x${'😀'.repeat(1e6)}`]) {
    await observe({ operation: 'o'.repeat(1e4) }, (attempt) => attempt(() => Promise.reject(new Error(message)))).catch(
      () => {},
    )
  }
  await recording.flush()
  const [first, second] = recording.attempts()
  expect(first).toMatchObject({
    operation: 'o'.repeat(256),
    errorMessage: `${'x'.repeat(1000)} https://[redacted]@host`,
  })
  expect(second.errorMessage).toHaveLength(1024)
  expect(second.errorMessage?.isWellFormed()).toBe(true)
})

describe('context', () => {
  test('currentAttempt names the running attempt, and nothing outside one', async () => {
    const recording = await startRecording()
    let later: Promise<unknown> | undefined
    const seen = await observe(charge, (attempt) => {
      expect(currentAttempt()).toBeUndefined()
      return attempt(async () => {
        later = sleep(10).then(currentAttempt)
        return currentAttempt()
      })
    })
    await recording.flush()
    const [{ traceId, sequenceId }] = recording.attempts()
    expect(seen).toEqual({ correlationId: traceId, sequenceId, attempt: 1 })
    expect(await later).toBeUndefined()
  })

  test('an inner call points to the outer sequence, and shares its trace and correlation ID', async () => {
    const recording = await startRecording()
    await withCorrelationId(1042, () => observe(charge, (attempt) => attempt(async () => call(1))))
    await recording.flush()
    const [outer] = recording.attempts(charge)
    const link = { parentSequenceId: outer.sequenceId, parentSpanId: outer.spanId, traceId: outer.traceId }
    expect(outer).toMatchObject({ correlationId: '1042', parentSequenceId: undefined })
    expect(recording.attempts({ ...link, correlationId: '1042' })).toHaveLength(2)
  })

  test('interleaved calls keep their own sequences and figures', async () => {
    const recording = await startRecording()
    const property = fc.asyncProperty(
      fc.scheduler(),
      fc.array(fc.nat(3), { maxLength: 8 }),
      async (order, failures) => {
        recording.clear()
        const calls = failures.map((failing, id) =>
          withCorrelationId(`order-${id}`, () =>
            observe(charge, async (attempt) => {
              for (let tries = 0; tries < 3; tries++) {
                const response = new Response('', { status: tries < failing ? 500 : 200 })
                if ((await attempt(() => order.schedule(Promise.resolve(response)))).ok) return
              }
            }),
          ),
        )
        await order.waitFor(Promise.all(calls))
        await recording.flush()
        const expected = [
          ['success'],
          ['retry', 'success'],
          ['retry', 'retry', 'success'],
          ['retry', 'retry', 'gave_up'],
        ]
        for (const [id, failing] of failures.entries()) {
          const sequences = recording.sequences({ correlationId: `order-${id}` })
          expect(sequences.map((attempts) => attempts.map(({ outcome }) => outcome))).toEqual([expected[failing]])
        }
      },
    )
    await fc.assert(property, { seed: 1, numRuns: 30 })
  })
})

describe('with an adapter', () => {
  const adapted = (work: () => unknown) => {
    const library = beginCall({ operation: 'guessed', library: 'p-retry', maxAttempts: 3 })
    const onFailedAttempt = () => library.planBackoff(5)
    return pRetry(() => library.attempt().wrap(work), { ...quickly, onFailedAttempt }).finally(() =>
      library.end('quota'),
    )
  }
  const failing = () => Promise.reject(reset())

  test('the same loop counts once, under the names of observe and with what the adapter knows', async () => {
    const recording = await startRecording()
    await observe(charge, (attempt) => adapted(() => attempt(failing))).catch(() => {})
    await recording.flush()
    expect(recording.attempts()).toMatchObject([
      { ...charge, library: 'p-retry', maxAttempts: 3, parentSequenceId: undefined },
      { ...charge, plannedBackoffMs: 5 },
      { ...charge, stopReason: 'quota' },
    ])
  })

  test('a loop inside the attempts, or around the whole, is a layer of its own', async () => {
    const recording = await startRecording()
    await observe(charge, (attempt) => adapted(() => attempt(() => adapted(failing)))).catch(() => {})
    await recording.flush()
    const outer = recording.attempts(charge)
    expect(outer).toHaveLength(3)
    expect(recording.attempts({ parentSequenceId: outer[0].sequenceId })).toHaveLength(9)
    recording.clear()
    await adapted(() => observe(charge, (attempt) => adapted(() => attempt(failing)))).catch(() => {})
    await recording.flush()
    expect([recording.figures({ operation: 'guessed' }).attempts, recording.figures(charge).attempts]).toEqual([3, 9])
  })
})
