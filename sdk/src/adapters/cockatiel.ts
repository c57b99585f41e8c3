import { classifyError, isDeadline, isFailedResponse } from '../classify/index.ts'
import { type Attempt, beginCall, type Call, watch } from '../recorder/index.ts'
import { attemptsFor } from './call.ts'
import { callerName } from './caller.ts'
import type { Library } from './library.ts'
import { endLoop, type Work } from './loop.ts'
import { expectMethods, patchMethod, safely } from './patch.ts'

const LIBRARY = 'cockatiel'

type Verdict = { success: unknown } | { error: unknown } | { value: unknown }

interface Policy {
  /** Despite its name, `maxAttempts` counts retries. */
  options: { maxAttempts: number }
  executor: { invoke(work: Work, ...args: unknown[]): Promise<Verdict> }
  onRetryEmitter: { emit(event: { delay: number }): void }
  execute(work: Work, signal?: AbortSignal): unknown
}

/** A timeout policy says that its time is up even when the caller aborts, so then the signal's reason decides. */
function fail(attempt: Attempt, error: unknown, signal: AbortSignal | undefined): void {
  const cancelled = error instanceof Error && 'isTaskCancelledError' in error
  if (cancelled && signal?.aborted && !isDeadline(signal.reason)) {
    attempt.failAs({ ...classifyError(error), errorClass: 'unknown' })
  } else attempt.fail(error)
}

function settle(attempt: Attempt, verdict: Verdict, signal: AbortSignal | undefined): void {
  if ('success' in verdict) attempt.settle(verdict.success)
  else if ('error' in verdict) fail(attempt, verdict.error, signal)
  // A refused result is the application's data, which has no place in an error text.
  else attempt.fail(isFailedResponse(verdict.value) ? verdict.value : new Error('The policy refused the result'))
}

/** A policy's events do not say which call they belong to, so each call gets a view of the policy that knows. */
function viewFor(call: Call, policy: Policy, signal: AbortSignal | undefined): Policy {
  const { executor, onRetryEmitter } = policy
  expectMethods(executor, 'invoke')
  expectMethods(onRetryEmitter, 'emit')
  const view: Policy = Object.create(policy)
  view.executor = {
    invoke(work, ...args) {
      const attempt = call.attempt()
      return watch(
        () => attempt.run(() => executor.invoke(work, ...args)),
        (verdict) => settle(attempt, verdict as Verdict, signal),
        (unhandled) => fail(attempt, unhandled, signal),
      )
    },
  }
  view.onRetryEmitter = {
    emit(event) {
      call.planBackoff(event.delay)
      onRetryEmitter.emit(event)
    },
  }
  return view
}

/**
 * Records the attempts of every cockatiel retry policy.
 *
 * @example
 * import { RetryPolicy } from 'cockatiel'
 * watchCockatiel(RetryPolicy)
 */
export function watchCockatiel(RetryPolicy: { prototype: object }, libraryVersion?: string): void {
  const watched = (original: Policy['execute']): Policy['execute'] =>
    function execute(this: Policy, work, signal) {
      const operation = callerName(execute, work)
      const begun = safely(LIBRARY, () => {
        const maxAttempts = attemptsFor(this.options.maxAttempts)
        const call = beginCall({ operation, placeholder: true, library: LIBRARY, libraryVersion, maxAttempts })
        return { call, view: viewFor(call, this, signal) }
      })
      if (!begun) return original.call(this, work, signal)
      const end = (): void => endLoop(begun.call, { signal })
      return watch(() => original.call(begun.view, work, signal), end, end)
    }
  safely(LIBRARY, () => patchMethod(RetryPolicy.prototype as Policy, 'execute', watched))
}

export const COCKATIEL: Library = {
  name: LIBRARY,
  majors: [3, 4],
  patches: [
    {
      files: ['dist/RetryPolicy.js'],
      target: 'RetryPolicy',
      late: (exports) => exports.RetryPolicy,
      adapter: watchCockatiel,
    },
  ],
}
