import type { PartialAttempt } from '../../../store/test/open.ts'

export type Random = () => number

export function seeded(seed: number): Random {
  let state = seed
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0
    return state / 2 ** 32
  }
}

export interface Script {
  /** The fields of an attempt that fails, or nothing for a success. */
  answer(attempt: number, time: number): PartialAttempt | undefined
  /** The wait after this many failures, before timer noise. */
  wait(failures: number, last: PartialAttempt): number
  maxAttempts?: number
  retriesPermanent?: boolean
}

let serial = 0

/** The attempts of one call. Measured waits run up to 6 ms late, and now and then 40. */
export function call(random: Random, began: number, fields: PartialAttempt, script: Script): PartialAttempt[] {
  const id = `call-${++serial}`
  const attempts: PartialAttempt[] = []
  for (let attempt = 1, time = began, backoffMs = 0; ; attempt++) {
    const failure = script.answer(attempt, time)
    const stops =
      attempt >= (script.maxAttempts ?? 3) || (failure?.errorClass === 'permanent' && !script.retriesPermanent)
    const outcome = failure ? (stops ? 'gave_up' : 'retry') : 'success'
    attempts.push({
      sequenceId: id,
      correlationId: `order-${serial}`,
      ...fields,
      ...failure,
      attempt,
      time,
      backoffMs,
      outcome,
    })
    if (!failure || stops) return attempts
    backoffMs = script.wait(attempt, failure) + random() * (random() < 0.05 ? 40 : 6)
    time += 10 + backoffMs
  }
}

export const fullJitter =
  (random: Random, base = 100): Script['wait'] =>
  (failures, last) =>
    (last.retryAfterMs ?? 0) + random() * Math.min(30_000, base * 2 ** (failures - 1))

export const UNAVAILABLE: PartialAttempt = { errorClass: 'transient', statusCode: 503, errorType: '503' }
export const NOT_FOUND: PartialAttempt = { errorClass: 'permanent', statusCode: 404, errorType: '404' }
export const THROTTLED: PartialAttempt = {
  errorClass: 'throttle',
  statusCode: 429,
  errorType: '429',
  retryAfterMs: 2000,
}

export function times(length: number, make: (index: number) => PartialAttempt | PartialAttempt[]): PartialAttempt[] {
  return Array.from({ length }, (_, index) => make(index)).flat()
}
