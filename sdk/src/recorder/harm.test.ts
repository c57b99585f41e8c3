import { AsyncLocalStorage } from 'node:async_hooks'
import { type Context, context, ROOT_CONTEXT, trace } from '@opentelemetry/api'
import { expect, onTestFinished, test, vi } from 'vitest'
import { reset, setVariables } from '../../test/calls.ts'
import { startRecording } from '../../test/sink.ts'
import { observe, retry } from '../index.ts'
import { beginCall } from './index.ts'

type Wrap = (work: () => unknown) => unknown

const ONCE = { operation: 'work', idempotent: true, maxAttempts: 1 }
const WRAPS: [string, Wrap][] = [
  ['observe', (work) => observe(ONCE, (attempt) => attempt(work))],
  ['retry', (work) => retry(work, ONCE)],
  ['retry with a timeout', (work) => retry(work, { ...ONCE, attemptTimeoutMs: 30_000 })],
]

test.each(WRAPS)("an error thrown under %s keeps its callers' frames", async (_, wrap) => {
  await startRecording()
  const { stackTraceLimit } = Error
  Error.stackTraceLimit = 10
  onTestFinished(() => void Object.assign(Error, { stackTraceLimit }))
  const now = () => {
    throw new Error('now')
  }
  const later = async () => {
    await new Promise(setImmediate)
    throw new Error('later')
  }
  for (const work of [now, later]) {
    async function caller(depth: number): Promise<unknown> {
      return await (depth > 1 ? caller(depth - 1) : wrap(work))
    }
    const stack = await caller(7).catch((error) => error.stack)
    expect(String(stack).match(/at (async )?caller /g)).toHaveLength(7)
  }
  expect(Error.stackTraceLimit).toBe(10)
})

test('a fake clock sees no timer of the recorder, and moves none of its times', async () => {
  const recording = await startRecording()
  vi.useFakeTimers({ now: 0 })
  try {
    const call = beginCall({ operation: 'work' })
    call.attempt().fail(reset())
    expect(vi.getTimerCount()).toBe(0)
    vi.advanceTimersByTime(3_600_000)
    call.attempt().succeed()
  } finally {
    vi.useRealTimers()
  }
  await recording.flush()
  const [first, second] = recording.attempts()
  expect(Date.now() - first.startMs).toBeLessThan(3_600_000)
  expect(second.backoffMs).toBeLessThan(3_600_000)
})

test.each([
  ['', 1],
  ['false', 0],
])("RETRYLENS_TRACE_COPIES=%s starts %i spans in the application's trace", async (value, spans) => {
  const recording = await startRecording()
  setVariables({ RETRYLENS_TRACE_COPIES: value })
  const contexts = new AsyncLocalStorage<Context>()
  const manager = { active: () => contexts.getStore() ?? ROOT_CONTEXT, with: contexts.run.bind(contexts), disable() {} }
  const parent = { traceId: '1'.repeat(32), spanId: '2'.repeat(16), traceFlags: 1 }
  const startSpan = vi.fn(() => trace.wrapSpanContext({ ...parent, spanId: '3'.repeat(16) }))
  context.setGlobalContextManager(manager as never)
  trace.setGlobalTracerProvider({ getTracer: () => ({ startSpan }) } as never)
  onTestFinished(() => void [context.disable(), trace.disable()])
  context.with(trace.setSpanContext(ROOT_CONTEXT, parent), () => observe(ONCE, (attempt) => attempt(() => {})))
  await recording.flush()
  expect(startSpan).toHaveBeenCalledTimes(spans)
  expect(recording.attempts()).toMatchObject([{ traceId: parent.traceId, parentSpanId: parent.spanId }])
})
