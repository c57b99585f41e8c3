import { type Attempt, type Call, watch } from '../recorder/index.ts'
import type { Library } from './library.ts'
import { attemptsOf, deadlineOf, endLoop, type RetryPackageOptions, runAttempt, type Work, watchLoop } from './loop.ts'
import type { AnyFunction } from './patch.ts'

interface Options extends RetryPackageOptions {
  signal?: AbortSignal
  shouldConsumeRetry?: unknown
}

function maxAttempts(options: Options | undefined): number | undefined {
  // With `shouldConsumeRetry`, some attempts do not count against the limit.
  return options?.shouldConsumeRetry ? undefined : attemptsOf(options)
}

/** p-retry's AbortError is how the work declares a failure final. */
function isDeclaredFinal(error: unknown): error is { originalError: unknown } {
  return error instanceof Error && error.name === 'AbortError' && 'originalError' in error
}

function fail(attempt: Attempt, error: unknown): void {
  const isFinal = isDeclaredFinal(error)
  attempt.fail(isFinal ? error.originalError : error)
  if (isFinal) attempt.call.end('permanent')
}

function follow(call: Call, work: Work, run: (standIn: Work) => unknown, options: Options | undefined): unknown {
  const ending = { signal: options?.signal, deadline: deadlineOf(options) }
  const end = (): void => endLoop(call, ending)
  const standIn: Work = (...args) => runAttempt(call, () => work(...args), fail)
  return watch(() => run(standIn), end, end)
}

/**
 * Returns a p-retry that records its attempts.
 *
 * @example
 * import original from 'p-retry'
 * export const pRetry = watchPRetry(original)
 */
export function watchPRetry<F extends AnyFunction>(pRetry: F, version?: string): F {
  return watchLoop(pRetry, { name: 'p-retry', usesRetryPackage: true, maxAttempts, follow }, version)
}

export const P_RETRY: Library = {
  name: 'p-retry',
  majors: [4, 9],
  patches: [
    { files: ['index.js'], majors: [5, 9], target: 'pRetry', assignTo: 'pRetry', adapter: watchPRetry },
    // Version 4 is CommonJS, and its function is a constant.
    {
      files: ['index.js'],
      majors: [4, 4],
      target: 'pRetry',
      assignTo: 'module.exports = module.exports.default',
      adapter: watchPRetry,
    },
  ],
}
