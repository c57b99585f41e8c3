import { nameOf } from './codes.ts'
import { textField } from './field.ts'

const SAYS_TIMEOUT = /time(?:d[ _-]?|[ _-])?out|deadline/i
/** A timer that cancels sooner than this is more likely to be dropping work that is no longer wanted. */
const SHORTEST_TIMER_DEADLINE_MS = 1000

/**
 * Whether a signal's reason is a deadline, as opposed to a caller who no longer wants the answer. It is one if it says
 * so, as that of `AbortSignal.timeout()` does, or if a timer gave it after a long wait: `setTimeout(() => c.abort(), n)`.
 */
export function isDeadline(reason: unknown, waitedMs = 0): boolean {
  if (typeof reason === 'string') return SAYS_TIMEOUT.test(reason)
  if (SAYS_TIMEOUT.test(`${nameOf(reason)} ${textField(reason, 'code')} ${textField(reason, 'message')}`)) return true
  // Timers may fire a little early.
  const isLong = waitedMs >= SHORTEST_TIMER_DEADLINE_MS * 0.9
  return isLong && /\blistOnTimeout\b/.test(textField(reason, 'stack') ?? '')
}

/** Why a call stopped whose signal aborted with this reason. Only `aborted` is no error. */
export function stopReasonOfAbort(reason: unknown, waitedMs?: number): 'time_budget' | 'aborted' {
  return isDeadline(reason, waitedMs) ? 'time_budget' : 'aborted'
}
