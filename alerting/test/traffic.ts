import { randomBytes } from 'node:crypto'
import type { PartialAttempt } from '../../store/test/open.ts'

export interface Stretch extends PartialAttempt {
  from: number
  to: number
  perSecond?: number
  /** Of every ten calls, how many fail at first. */
  failing?: number
  /** What becomes of those. */
  ending?: 'recovered' | 'max_attempts' | 'quota' | 'permanent' | 'not_retried'
}

const UNAVAILABLE = { statusCode: 503, errorType: '503', errorMessage: 'Service Unavailable' }

/** Evenly spaced calls. Without `failing` they all succeed at once. */
export function traffic({ from, to, perSecond = 5, failing = 0, ending = 'max_attempts', ...rest }: Stretch) {
  const attempts: PartialAttempt[] = []
  for (let index = 0; from + (index * 1000) / perSecond < to; index++) {
    const time = from + (index * 1000) / perSecond
    const { errorMessage: _, ...healthy } = rest
    const call = { sequenceId: randomBytes(8).toString('hex'), traceId: randomBytes(16).toString('hex'), time }
    const failure = { ...call, ...UNAVAILABLE, ...rest }
    if (index % 10 >= failing) attempts.push({ ...call, ...healthy })
    else if (ending === 'not_retried') attempts.push({ ...failure, outcome: 'gave_up', stopReason: 'unknown' })
    else if (ending === 'quota') {
      attempts.push({ ...failure, outcome: 'gave_up', stopReason: 'quota', quotaAvailable: 4, quotaCapacity: 500 })
    } else if (ending === 'permanent') {
      const notFound = {
        statusCode: 404,
        errorType: '404',
        errorMessage: 'Not Found',
        errorClass: 'permanent',
      } as const
      attempts.push({ ...call, ...notFound, ...rest, outcome: 'gave_up', stopReason: 'permanent' })
    } else {
      const last: PartialAttempt = ending === 'recovered' ? { ...call, ...healthy } : { ...failure, outcome: 'gave_up' }
      attempts.push({ ...failure, outcome: 'retry' }, { ...last, attempt: 2, time: time + 50, backoffMs: 40 })
    }
  }
  return attempts
}
