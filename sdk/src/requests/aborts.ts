/** A timer that aborts a request is a deadline. While a connection is being made, undici reports the abort only later. */
import { afterMethod, type Undo } from './intercept.ts'
import { isInTimer } from './sites.ts'

const reasonsOfTimers = new WeakSet<object>()

export const isAbortedByTimer = (reason: unknown): boolean => isInTimer() || reasonsOfTimers.has(reason as object)

export function watchAborts(): Undo {
  return afterMethod(AbortController.prototype, 'abort', (_result, { signal: { reason } }: AbortController) => {
    if (Object(reason) === reason && isInTimer()) reasonsOfTimers.add(reason)
  })
}
