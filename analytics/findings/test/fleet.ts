import fc from 'fast-check'
import { groupBy } from '../../../model/lists.ts'
import type { PartialAttempt } from '../../../store/test/open.ts'
import { seeded } from './traffic.ts'

/** One attempt of a call in the plain model. Times are whole milliseconds. */
export interface ModelAttempt {
  start: number
  durationMs: number
  waitMs: number
  status: 200 | 404 | 429 | 503
}
export type ModelCall = ModelAttempt[]

export const HINT_MS = 3000

/** How a series behaves: its bursts, its waits, and what it does wrong. */
export const behaviour = fc.record({
  seed: fc.nat(),
  calls: fc.integer({ min: 1, max: 120 }),
  bursts: fc.integer({ min: 1, max: 5 }),
  failing: fc.constantFrom(0, 0.1, 0.5, 0.85, 0.99),
  maxAttempts: fc.constantFrom(2, 3, 5, 9),
  baseWaitMs: fc.constantFrom(0, 200, 70_000),
  retriesPermanent: fc.boolean(),
  honoursHints: fc.boolean(),
  idempotent: fc.boolean(),
})
export type Behaviour = typeof behaviour extends fc.Arbitrary<infer Value> ? Value : never

/** Calls that begin in bursts within `lengthMs` of `from`. With long waits, they end well after that. */
export function callsOf(how: Behaviour, from: number, lengthMs: number): ModelCall[] {
  const random = seeded(how.seed)
  const whole = (most: number): number => Math.floor(random() * most)
  const bursts = Array.from({ length: how.bursts }, () => from + whole(lengthMs - 5000))
  return Array.from({ length: how.calls }, () => {
    const attempts: ModelCall = []
    for (let start = (bursts[whole(bursts.length)] ?? from) + whole(5000), waitMs = 0; ; ) {
      const status = random() < how.failing ? (([503, 503, 503, 429, 404] as const)[whole(5)] ?? 503) : 200
      const durationMs = 1 + whole(300)
      attempts.push({ start, durationMs, waitMs, status })
      const stops = status === 200 || attempts.length === how.maxAttempts || (status === 404 && !how.retriesPermanent)
      if (stops) return attempts
      waitMs = Math.max(whole(how.baseWaitMs * attempts.length), status === 429 && how.honoursHints ? HINT_MS : 0)
      start += durationMs + waitMs
    }
  })
}

const CLASSES = { 200: '', 404: 'permanent', 429: 'throttle', 503: 'transient' } as const

/** Sequence IDs are counters, as in every other series. */
export function spansOf(calls: readonly ModelCall[], fields: PartialAttempt): PartialAttempt[] {
  return calls.flatMap((attempts, id) =>
    attempts.map(({ start, durationMs, waitMs, status }, index) => ({
      ...fields,
      sequenceId: `${id}`,
      correlationId: `${fields.service}-${id}`,
      attempt: index + 1,
      time: start,
      durationUs: durationMs * 1000,
      backoffMs: waitMs,
      outcome: status === 200 ? 'success' : index + 1 < attempts.length ? 'retry' : 'gave_up',
      statusCode: status,
      errorType: status === 200 ? '' : `${status}`,
      errorClass: CLASSES[status],
      retryAfterMs: status === 429 ? HINT_MS : undefined,
    })),
  )
}

/** As the SDK folds spans in a storm. */
export function folded(spans: readonly PartialAttempt[]): PartialAttempt[] {
  const keyOf = ({ time = 0, attempt, outcome, errorClass }: PartialAttempt): string =>
    `${Math.floor(time / 10_000)} ${attempt} ${outcome} ${errorClass}`
  return [...groupBy(spans, keyOf).values()].map((alike) => {
    const { service, time, attempt, outcome, errorClass } = alike[0] ?? {}
    const foldedWaitMs = alike.reduce((sum, { backoffMs = 0 }) => sum + backoffMs, 0)
    return { service, time, attempt, outcome, errorClass, folded: alike.length, durationUs: 0, foldedWaitMs }
  })
}
