import { type Call, watch } from '../recorder/index.ts'
import { usedAllAttempts } from './call.ts'
import { type Library, replacingExports } from './library.ts'
import { attemptsOf, deadlineOf, endLoop, loops, type RetryPackageOptions, type Work, watchLoop } from './loop.ts'
import type { AnyFunction } from './patch.ts'

function follow(
  call: Call,
  work: Work,
  run: (standIn: Work) => unknown,
  options: RetryPackageOptions | undefined,
): unknown {
  const ending = { deadline: deadlineOf(options) }
  // `bail` rejects the call at once but does not stop the loop: work that throws after it is still retried.
  let bailed = false
  const standIn: Work = (bail, ...rest) => {
    loops.starting = false
    const attempt = call.attempt()
    const watchedBail = (error?: unknown): unknown => {
      bailed = true
      attempt.fail(error ?? new Error('Aborted'))
      return (bail as Work)(error)
    }
    const returned = (value: unknown): void => {
      attempt.settle(value)
      if (bailed) call.end('permanent')
    }
    const threw = (error: unknown): void => {
      attempt.fail(error)
      if ((error as { bail?: unknown } | undefined)?.bail) call.end('permanent')
      else if (bailed && usedAllAttempts(call)) endLoop(call)
    }
    return attempt.run(() => watch(() => work(watchedBail, ...rest), returned, threw))
  }
  const end = (): void => {
    if (!bailed) endLoop(call, ending)
  }
  return watch(() => run(standIn), end, end)
}

/**
 * Returns an async-retry that records its attempts.
 *
 * @example
 * import original from 'async-retry'
 * export const retry = watchAsyncRetry(original)
 */
export function watchAsyncRetry<F extends AnyFunction>(retry: F, version?: string): F {
  return watchLoop(retry, { name: 'async-retry', usesRetryPackage: true, maxAttempts: attemptsOf, follow }, version)
}

export const ASYNC_RETRY: Library = {
  name: 'async-retry',
  majors: [1, 1],
  commonJs: true,
  patches: [replacingExports('lib/index.js', watchAsyncRetry)],
}
