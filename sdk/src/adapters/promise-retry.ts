import { field } from '../classify/field.ts'
import { type Attempt, type Call, watch } from '../recorder/index.ts'
import { type Library, replacingExports } from './library.ts'
import { attemptsOf, deadlineOf, endLoop, type RetryPackageOptions, runAttempt, type Work, watchLoop } from './loop.ts'
import type { AnyFunction } from './patch.ts'

/** The work asks for a retry by throwing its error inside one of the library's. */
function fail(attempt: Attempt, error: unknown): void {
  attempt.fail(field(error, 'code') === 'EPROMISERETRY' ? (field(error, 'retried') ?? error) : error)
}

function follow(call: Call, work: Work, run: (standIn: Work) => unknown, options?: RetryPackageOptions): unknown {
  const ending = { deadline: deadlineOf(options) }
  const end = (): void => endLoop(call, ending)
  return watch(() => run((...args) => runAttempt(call, () => work(...args), fail)), end, end)
}

function watchPromiseRetry(promiseRetry: AnyFunction, version: string): AnyFunction {
  return watchLoop(
    promiseRetry,
    { name: 'promise-retry', usesRetryPackage: true, takesOptionsFirst: true, maxAttempts: attemptsOf, follow },
    version,
  )
}

export const PROMISE_RETRY: Library = {
  name: 'promise-retry',
  majors: [1, 2],
  commonJs: true,
  patches: [replacingExports('index.js', watchPromiseRetry)],
}
