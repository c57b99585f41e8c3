import { beginCall, type Call } from '../recorder/index.ts'
import { type Ending, endCall, usedAllAttempts } from './call.ts'
import { callerName } from './caller.ts'
import { type AnyFunction, safely, wrapOnce } from './patch.ts'

export type Work = (...args: unknown[]) => unknown

export interface LoopLibrary<Options> {
  name: string
  maxAttempts(options: Options | undefined): number | undefined
  /** Runs the loop, by calling `run` with a stand-in for `work` that records each attempt. */
  follow(call: Call, work: Work, run: (standIn: Work) => unknown, options: Options | undefined): unknown
}

/** Adapts a library whose whole interface is `retry(work, options)`. The result keeps the original's properties. */
export function watchLoop<F extends AnyFunction, Options>(retry: F, library: LoopLibrary<Options>): F {
  function apply(original: F, self: unknown, args: unknown[]): unknown {
    const [work, options] = args as [Work, Options | undefined]
    if (typeof work !== 'function') return Reflect.apply(original, self, args)
    const operation = callerName(apply, work)
    const call = safely(library.name, () =>
      beginCall({ operation, placeholder: true, library: library.name, maxAttempts: library.maxAttempts(options) }),
    )
    if (!call) return Reflect.apply(original, self, args)
    return library.follow(call, work, (standIn) => Reflect.apply(original, self, [standIn, ...args.slice(1)]), options)
  }
  return wrapOnce(retry, (original) => new Proxy(original, { apply }))
}

/** A generic loop retries permanent errors too, so its limit explains a stop before the error's class does. */
export function endLoop(call: Call, ending: Ending & { deadline?: number } = {}): void {
  const exhausted = usedAllAttempts(call) && call.maxAttempts !== 1
  if (call.succeeded) call.end()
  else if (ending.signal?.aborted) call.end('aborted')
  else if (exhausted) call.end('max_attempts')
  else if (ending.deadline !== undefined && Date.now() >= ending.deadline) call.end('time_budget')
  else endCall(call)
}

/** The limit of the `retry` package, which async-retry and p-retry before 7 hand their options to. */
export interface RetryPackageOptions {
  retries?: number
  forever?: boolean
  maxRetryTime?: number
}

export const DEFAULT_RETRIES = 10

export function deadlineOf(options: RetryPackageOptions | undefined): number {
  return options?.maxRetryTime ? Date.now() + options.maxRetryTime : Number.POSITIVE_INFINITY
}
