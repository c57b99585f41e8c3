import fc from 'fast-check'
import type { PartialAttempt } from '../../../store/test/open.ts'
import { seeded } from '../../findings/test/traffic.ts'

export const MINUTE = 60_000

/** One edge's traffic. Times count from its start. */
export const plans = fc.record({
  seed: fc.integer({ min: 1, max: 1e9 }),
  perSecond: fc.constantFrom(1, 2, 4),
  usualErrors: fc.constantFrom(0, 0, 0.01, 0.1),
  usualNotFound: fc.constantFrom(0, 0.05, 0.3),
  maxAttempts: fc.constantFrom(1, 3, 5),
  waitMs: fc.constantFrom(50, 4000, 25_000),
  /** Whether traffic comes in bursts, ten times as thick as between them. */
  bursty: fc.boolean(),
  /** Whether first-try successes arrive as summaries. */
  folded: fc.boolean(),
  outage: fc.record({
    from: fc.integer({ min: 12 * MINUTE, max: 16 * MINUTE }),
    lengthMs: fc.integer({ min: 40_000, max: 6 * MINUTE }),
    errors: fc.constantFrom(1, 0.7),
  }),
})

export type Plan = typeof plans extends fc.Arbitrary<infer Value> ? Value : never
export type Timed = PartialAttempt & { time: number }

/** Calls at random times, each attempt failing by chance. In the outage they time out, which they never do otherwise. */
export function simulate(plan: Plan, start: number, lengthMs: number, names: PartialAttempt = {}): Timed[] {
  const random = seeded(plan.seed)
  const attempts: Timed[] = []
  const gap = (at: number): number =>
    (-Math.log(1 - random()) * 1000) / plan.perSecond / (!plan.bursty ? 1 : at % 30_000 < 10_000 ? 5 : 0.5)
  for (let at = 0, call = 0; at < lengthMs; at += Math.ceil(gap(at)), call++) {
    for (let attempt = 1; ; attempt++) {
      const offset = at + (attempt - 1) * plan.waitMs
      const one = { ...names, sequenceId: `${plan.seed}-${call}`, attempt, time: start + offset }
      const isDown = offset >= plan.outage.from && offset < plan.outage.from + plan.outage.lengthMs
      const errorClass =
        isDown && random() < plan.outage.errors ? 'timeout' : random() < plan.usualErrors ? 'transient' : ''
      if (errorClass) {
        attempts.push({ ...one, errorClass, outcome: attempt < plan.maxAttempts ? 'retry' : 'gave_up' })
        if (attempt < plan.maxAttempts) continue
      } else if (random() < plan.usualNotFound) {
        attempts.push({ ...one, outcome: 'gave_up', errorClass: 'permanent', stopReason: 'permanent', statusCode: 404 })
      } else attempts.push(one)
      break
    }
  }
  return attempts
}

/** First-try successes as one summary for each ten seconds. */
export function fold(attempts: readonly Timed[]): Timed[] {
  const summaries = new Map<number, Timed>()
  const rest = attempts.filter((one) => {
    if (one.outcome !== undefined || one.attempt !== 1) return true
    const bucket = Math.floor(one.time / 10_000)
    summaries.set(bucket, { ...one, folded: (summaries.get(bucket)?.folded ?? 0) + 1 })
    return false
  })
  return [...rest, ...summaries.values()]
}

/** What a timeline of the range must say, by plain counting. */
export function truthOf(attempts: readonly Timed[], { from, to }: { from: number; to: number }) {
  const within = attempts.filter(({ time }) => time >= from && time < to)
  const timeouts = attempts.filter(({ errorClass }) => errorClass === 'timeout').map(({ time }) => time)
  return {
    onset: Math.min(...timeouts),
    lastFailure: Math.max(...timeouts),
    impact: {
      attempts: within.length,
      calls: within.filter(({ attempt }) => attempt === 1).length,
      failed: within.filter(({ outcome }) => outcome === 'gave_up').length,
      recovered: within.filter(({ outcome, attempt }) => outcome === undefined && attempt !== 1).length,
    },
  }
}
