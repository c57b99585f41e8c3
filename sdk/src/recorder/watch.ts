import { allowFrames, restoreFrames } from './frames.ts'
import type { Watched } from './types.ts'

/** Calls `work`, tells one of the listeners how it ended, and passes that ending on. */
export function watch<T>(
  work: () => T,
  onValue: (value: unknown) => void,
  onError: (error: unknown) => void,
): Watched<T> {
  const pass = (value: unknown): unknown => {
    onValue(value)
    return value
  }
  const rethrow = (error: unknown): never => {
    onError(error)
    throw error
  }
  let result: T
  const limit = allowFrames()
  try {
    result = work()
  } catch (error) {
    return rethrow(error)
  } finally {
    restoreFrames(limit)
  }
  // Handing back the original instead would hide an unhandled rejection, and run a lazy query builder twice.
  const isThenable = typeof (result as PromiseLike<unknown> | undefined)?.then === 'function'
  return (isThenable ? Promise.resolve(result).then(pass, rethrow) : pass(result)) as Watched<T>
}
