import { real } from '../real.ts'
import { type Attempt, beginCall, type Call, shared, watch } from '../recorder/index.ts'
import { attemptsFor, type Ending, endAborted, endCall, usedAllAttempts } from './call.ts'
import { callerName } from './caller.ts'
import { type AnyFunction, safely, wrapOnce } from './patch.ts'

export type Work = (...args: unknown[]) => unknown

export interface LoopLibrary<Options> {
  name: string
  /** It may hand its loop to the `retry` package, whose own adapter must then stay out. */
  usesRetryPackage?: true
  /** It takes `(options, work)` too. */
  takesOptionsFirst?: true
  maxAttempts(options: Options | undefined): number | undefined
  /** Runs the loop, by calling `run` with a stand-in for `work` that records each attempt. */
  follow(call: Call, work: Work, run: (standIn: Work) => unknown, options: Options | undefined): unknown
}

/** Whether the `retry` package's next operation belongs to a library whose adapter counts it. */
export const loops = shared('loops', () => ({ starting: false }))

/** Adapts a library whose whole interface is `retry(work, options)`. The result keeps the original's properties. */
export function watchLoop<F extends AnyFunction, Options>(
  retry: F,
  library: LoopLibrary<Options>,
  libraryVersion?: string,
): F {
  function apply(original: F, self: unknown, args: unknown[]): unknown {
    const at = library.takesOptionsFirst && typeof args[0] === 'object' ? 1 : 0
    const [work, options] = [args[at] as Work, args[1 - at] as Options | undefined]
    if (typeof work !== 'function') return Reflect.apply(original, self, args)
    const operation = callerName(apply, work)
    const call = safely(library.name, () =>
      beginCall({
        operation,
        placeholder: true,
        library: library.name,
        libraryVersion,
        maxAttempts: library.maxAttempts(options),
      }),
    )
    if (!call) return Reflect.apply(original, self, args)
    const run = (standIn: Work): unknown => {
      loops.starting = library.usesRetryPackage === true
      try {
        return Reflect.apply(original, self, args.with(at, standIn))
      } finally {
        loops.starting = false
      }
    }
    return library.follow(call, work, run, options)
  }
  return wrapOnce(retry, (original) => new Proxy(original, { apply }))
}

/** Runs one attempt of a loop, which `fail` judges if it throws. */
export function runAttempt(call: Call, work: () => unknown, fail: (attempt: Attempt, error: unknown) => void): unknown {
  // A loop that begins inside this work is another one.
  loops.starting = false
  const attempt = call.attempt()
  return attempt.run(() =>
    watch(
      work,
      (value) => attempt.settle(value),
      (error) => fail(attempt, error),
    ),
  )
}

/** A generic loop retries permanent errors too, so its limit explains a stop before the error's class does. */
export function endLoop(call: Call, ending: Ending & { deadline?: number } = {}): void {
  const exhausted = usedAllAttempts(call) && call.maxAttempts !== 1
  if (call.succeeded) call.end()
  else if (ending.signal?.aborted) endAborted(call, ending.signal.reason)
  else if (exhausted) call.end('max_attempts')
  else if (ending.deadline !== undefined && real.dateNow() >= ending.deadline) call.end('time_budget')
  else endCall(call)
}

/** The limit of the `retry` package, which async-retry and p-retry before 7 hand their options to. */
export interface RetryPackageOptions {
  retries?: number
  forever?: boolean
  maxRetryTime?: number
}

const DEFAULT_RETRIES = 10

/** The options may also be an array that lists the waits. */
export function attemptsOf(options: (RetryPackageOptions & { length?: number }) | undefined): number | undefined {
  return options?.forever ? undefined : attemptsFor(options?.length ?? options?.retries ?? DEFAULT_RETRIES)
}

export function deadlineOf(options: RetryPackageOptions | undefined): number {
  return options?.maxRetryTime ? real.dateNow() + options.maxRetryTime : Number.POSITIVE_INFINITY
}
