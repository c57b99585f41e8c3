import fc from 'fast-check'
import { expect, test } from 'vitest'
import { captureWarnings } from '../../test/calls.ts'
import { ATTR } from '../attributes.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { Backlog } from './backlog.ts'
import { flush } from './flush.ts'
import { Sender } from './sender.ts'
import type { Transport } from './transport.ts'

const spanOf = (id: number, outcome: string, more: Partial<AttemptSpan> = {}, attributes = {}): AttemptSpan => ({
  name: 'work',
  traceId: 't',
  spanId: String(id),
  startMs: 0,
  durationMs: 1,
  attributes: { [ATTR.attempt]: 2, [ATTR.outcome]: outcome, ...attributes },
  ...more,
})

/** The attempts by outcome, as the store counts them. */
function stored(spans: AttemptSpan[]) {
  const byId = new Map<string, AttemptSpan>()
  for (const span of spans) if (!span.provisional || !byId.has(span.spanId)) byId.set(span.spanId, span)
  const counts: Record<string, number> = {}
  for (const { attributes } of byId.values()) {
    const outcome = String(attributes[ATTR.outcome])
    counts[outcome] = (counts[outcome] ?? 0) + Number(attributes[ATTR.count] ?? 1)
  }
  return counts
}

test('a failure counts once, with its real outcome, whenever batches leave and the rest is folded', () => {
  captureWarnings()
  const property = fc.property(
    fc.array(fc.constantFrom('fail', 'correct', 'take', 'fold'), { size: 'medium' }),
    (steps) => {
      const backlog = new Backlog()
      const sent: AttemptSpan[] = []
      let [failed, corrected] = [0, 0]
      const correct = () => corrected < failed && backlog.add(spanOf(corrected++, 'retry', { corrects: true }))
      for (const step of ['fail', ...steps]) {
        if (step === 'fail') backlog.add(spanOf(failed++, 'failure', { provisional: true }))
        else if (step === 'correct') correct()
        else if (step === 'take') sent.push(...backlog.take(2))
        else backlog.fold()
      }
      while (corrected < failed) correct()
      backlog.fold()
      sent.push(...backlog.take(Infinity))
      expect([stored(sent), stored(sent.toReversed())]).toEqual([{ retry: failed }, { retry: failed }])
    },
  )
  fc.assert(property, { seed: 1 })
})

test('a correction replaces a first version that still waits, so a storm stays small', () => {
  captureWarnings()
  const backlog = new Backlog()
  for (let id = 0; id < 50_000; id++) backlog.add(spanOf(id, 'failure', { provisional: true }))
  for (let id = 0; id < 50_000; id++) backlog.add(spanOf(id, 'gave_up', { corrects: true }))
  backlog.seal()
  expect(backlog.ready).toBeLessThanOrEqual(30_001)
  expect(stored(backlog.take(Infinity))).toEqual({ gave_up: 50_000 })
})

test('a summary has the exact sum of the waits and each duration within 3%, however often it is folded', () => {
  captureWarnings()
  const attempt = fc.tuple(fc.integer({ min: 1, max: 1e7 }), fc.double({ min: 1, max: 1e6, noNaN: true }), fc.boolean())
  const property = fc.property(fc.array(attempt, { minLength: 1 }), (attempts) => {
    const backlog = new Backlog()
    for (const [id, [waitedUs, durationMs, folds]] of attempts.entries()) {
      backlog.add(spanOf(id, 'success', { durationMs }, { [ATTR.backoffMs]: waitedUs / 1000 }))
      if (folds) backlog.fold()
    }
    backlog.fold()
    const [{ attributes }] = backlog.take(Infinity)
    expect(attributes[ATTR.waitedMs]).toBe(attempts.reduce((sum, [waitedUs]) => sum + waitedUs, 0) / 1000)
    const pairs = String(attributes[ATTR.durationsMs]).split(',')
    const kept = pairs.flatMap((pair) => Array(Number(pair.split(':')[1])).fill(Number.parseFloat(pair)))
    const truth = attempts.map(([, durationMs]) => durationMs).sort((a, b) => a - b)
    expect(kept.sort((a, b) => a - b).map((ms, index) => Math.abs(ms / truth[index] - 1) < 0.03)).toEqual(
      truth.map(() => true),
    )
  })
  fc.assert(property, { seed: 1 })
})

test('summaries keep libraries, their versions and inferred calls apart', () => {
  const backlog = new Backlog()
  const sources = [
    { inferred: true },
    { library: 'got', libraryVersion: '14.0.0' },
    { library: 'got', libraryVersion: '11.0.0' },
  ]
  for (const source of [...sources, ...sources]) backlog.addFirstTrySuccess({ operation: 'GET /', ...source }, 0, 5)
  backlog.seal()
  expect(backlog.take(9).map(({ attributes }) => attributes)).toMatchObject([
    { [ATTR.count]: 2, [ATTR.inferred]: true },
    { [ATTR.count]: 2, [ATTR.library]: 'got', [ATTR.libraryVersion]: '14.0.0' },
    { [ATTR.count]: 2, [ATTR.library]: 'got', [ATTR.libraryVersion]: '11.0.0' },
  ])
})

test('a flush also sends the summaries that a full backlog had no room to close', async () => {
  captureWarnings()
  const received: AttemptSpan[] = []
  const transport: Transport = {
    canBlock: false,
    send(_, { spans }, listener) {
      received.push(...spans)
      setImmediate(() => listener.onReply({ status: 200 }))
    },
    prepare() {},
    block: () => false,
    close() {},
  }
  const sender = new Sender(transport, { collector: () => ({ url: 'http://sink', token: '' }), resource: () => ({}) })
  // As when a serverless handler flushes after each call, throughout a long outage.
  for (let calls = 0; calls < 60_010; calls++) {
    sender.backlog.addFirstTrySuccess({ operation: 'work' }, 0, 1)
    sender.backlog.seal()
  }
  await flush(sender, { timeoutMs: 50_000, isBrief: false })
  expect(stored(received)).toEqual({ success: 60_010 })
})
