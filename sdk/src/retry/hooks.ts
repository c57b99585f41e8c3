import { ERROR_CLASSES } from '../attributes.ts'
import type { Failure } from '../classify/index.ts'
import { type Attempt, reasonOf, warnOnce } from '../recorder/index.ts'
import type { Settings } from './options.ts'

function reportHook(name: string, fault: unknown): void {
  warnOnce(`hook ${name}`, `The "${name}" option failed (${reasonOf(fault)}), and retrying went on without it.`)
}

/** The built-in verdict, as amended by the user's `classify`. */
export function applyClassify({ classify }: Settings, error: unknown, builtIn: Failure): Failure {
  try {
    const answer = classify?.(error, { ...builtIn }) ?? {}
    if (answer instanceof Promise) {
      answer.catch(() => {})
      throw new TypeError('it must not be async')
    }
    const { errorClass = builtIn.errorClass, retryAfterMs = builtIn.retryAfterMs } =
      typeof answer === 'object' ? answer : { errorClass: answer, retryAfterMs: undefined }
    if (!ERROR_CLASSES.includes(errorClass)) throw new TypeError(`a class is one of ${ERROR_CLASSES.join(', ')}`)
    if (retryAfterMs !== undefined && !(Number.isFinite(retryAfterMs) && retryAfterMs >= 0)) {
      throw new TypeError('retryAfterMs must be a finite number, 0 or more')
    }
    return { ...builtIn, errorClass, retryAfterMs }
  } catch (fault) {
    reportHook('classify', fault)
    return builtIn
  }
}

/** Runs `onFailure` inside the attempt, so that `currentAttempt()` works in it. */
export function tellOfFailure({ onFailure }: Settings, attempt: Attempt, error: unknown, failure: Failure): void {
  if (!onFailure) return
  const { operation, dependency } = attempt.call
  const tell = async (): Promise<unknown> =>
    onFailure({ ...failure, error, attempt: attempt.number, operation, dependency })
  attempt.run(tell).catch((fault) => reportHook('onFailure', fault))
}

export function explainUnknown(operation: string, { errorType }: Failure): void {
  warnOnce(
    'unknown error',
    `"${operation}" failed with an error that nothing recognises (${errorType}), so it was not retried. ` +
      "If it is safe to retry, pass classify: (error) => (isMine(error) ? 'transient' : undefined).",
  )
}
