import { AsyncLocalStorage } from 'node:async_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Context, context, ROOT_CONTEXT, trace } from '@opentelemetry/api'
import { expect, onTestFinished, test, vi } from 'vitest'
import { reset } from '../../test/calls.ts'
import { startRecording } from '../../test/sink.ts'
import { type AttemptContext, currentAttempt, observe, retry, withCorrelationId } from '../index.ts'

const SAFE = { operation: 'load', idempotent: true, baseDelayMs: 1, quota: false }

test('without telemetry, attempts share one sequence, key and correlation ID', async () => {
  const seen: object[] = []
  const work = async ({ attempt, idempotencyKey }: AttemptContext) => {
    await sleep(1)
    seen.push({ ...currentAttempt(), idempotencyKey })
    if (attempt === 1) throw reset()
  }
  await withCorrelationId('order-1', () => retry(work, SAFE))
  expect(seen[0]).toMatchObject({ attempt: 1, correlationId: 'order-1', sequenceId: expect.any(String) })
  expect(seen[1]).toEqual({ ...seen[0], attempt: 2 })
})

test('without telemetry, an attempt that nothing asked about is over once it has succeeded', async () => {
  const later = await retry(() => ({ seen: sleep(5).then(currentAttempt) }), SAFE)
  expect(await later.seen).toBeUndefined()
})

test('without telemetry, a call belongs to the trace in which it began', async () => {
  const contexts = new AsyncLocalStorage<Context>()
  const manager = { active: () => contexts.getStore() ?? ROOT_CONTEXT, with: contexts.run.bind(contexts), disable() {} }
  context.setGlobalContextManager(manager as never)
  onTestFinished(() => context.disable())
  const inTrace = <T>(digit: string, work: () => T) => {
    const span = { traceId: digit.repeat(32), spanId: digit.repeat(16), traceFlags: 1 }
    return context.with(trace.setSpanContext(ROOT_CONTEXT, span), work)
  }
  const seen = await inTrace('1', () => retry(() => inTrace('2', currentAttempt), SAFE))
  expect(seen?.correlationId).toBe('1'.repeat(32))
})

test('a call from before telemetry started stays unrecorded, and a layer around what it observes', async () => {
  const failing = vi.fn(() => Promise.reject(reset()))
  const recording = Promise.resolve().then(startRecording)
  const work = async () => {
    await recording
    await observe({ operation: 'inner' }, (attempt) => attempt(failing).catch(() => attempt(failing)))
  }
  await expect(retry(work, SAFE)).rejects.toThrow('hang up')
  const { flush, attempts } = await recording
  await flush()
  expect(failing).toHaveBeenCalledTimes(2)
  expect(attempts()).toMatchObject(Array(2).fill({ operation: 'inner', library: undefined }))
})
