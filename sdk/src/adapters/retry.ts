/**
 * The `retry` package is told of a failure that may be retried, and often of nothing else. So an attempt that it hears
 * no more of is judged by its work's promise or by its requests, and failing those is taken to have gone well.
 */
import { real } from '../real.ts'
import { type Attempt, beginCall, type Call, watch } from '../recorder/index.ts'
import { callerName } from './caller.ts'
import type { Library } from './library.ts'
import { endLoop, loops, type Work } from './loop.ts'
import { expectMethods, patchMethod, safely } from './patch.ts'

const LIBRARY = 'retry'
/** How long the work may take to report a failure, once its requests have ended; and without any. */
const AFTER_REQUESTS_MS = 1000
const WITHOUT_REQUESTS_MS = 30_000

interface Operation {
  _timeouts: number[]
  _cachedTimeouts?: number[] | null
  attempt(work: Work, ...rest: unknown[]): unknown
  retry(error?: unknown): boolean
  stop?(): void
  reset?(): void
}

interface Loop {
  call: Call | undefined
  begin(): Call
}

const watched = new WeakMap<Operation, Loop>()
/** Attempts that have not been heard of, with the time at which their work last showed life. */
const unheard = new Map<Attempt, number>()
let sweeping: NodeJS.Timeout | undefined

const lastSignOf = (attempt: Attempt): number =>
  Math.max(unheard.get(attempt) ?? 0, ...(attempt.parts ?? []).map(({ endedAt }) => endedAt ?? real.now()))

/** Ends an attempt without a verdict of its own, and its call. A request that failed overrules the success. */
function conclude(attempt: Attempt): void {
  if (attempt.running) {
    const failure = attempt.parts?.at(-1)?.failure
    attempt.endedAt ??= Math.max(attempt.startedAt, lastSignOf(attempt))
    if (failure) attempt.failAs(failure)
    else attempt.succeed()
  }
  unheard.delete(attempt)
  endLoop(attempt.call)
}

function concludeAll(): void {
  for (const attempt of unheard.keys()) conclude(attempt)
}

function sweep(): void {
  for (const attempt of unheard.keys()) {
    const patience = attempt.parts?.length ? AFTER_REQUESTS_MS : WITHOUT_REQUESTS_MS
    if (real.now() - lastSignOf(attempt) >= patience) conclude(attempt)
  }
  if (unheard.size > 0) return
  real.clearInterval(sweeping)
  sweeping = undefined
  process.off('beforeExit', concludeAll)
}

function awaitVerdict(attempt: Attempt): void {
  unheard.set(attempt, real.now())
  if (sweeping) return
  sweeping = real.detached(() => real.setInterval(sweep, AFTER_REQUESTS_MS / 2).unref())
  process.prependListener('beforeExit', concludeAll)
}

function standInFor(work: Work, loop: Loop): Work {
  return function (this: unknown, ...args) {
    if (!loop.call || loop.call.ended) loop.call = loop.begin()
    const attempt = loop.call.attempt()
    awaitVerdict(attempt)
    // The work may go on through a callback after it has returned.
    const returned = (): void => void (unheard.has(attempt) && unheard.set(attempt, real.now()))
    const threw = (error: unknown): void => {
      if (!attempt.running) return
      attempt.fail(error)
      conclude(attempt)
    }
    // The package ignores the result, so a lazy thenable, such as a query builder, must not be set off.
    const run = (): unknown => {
      const result = attempt.run(() => work.apply(this, args))
      return result instanceof Promise ? result : undefined
    }
    return watch(run, returned, threw)
  }
}

function report(operation: Operation, loop: Loop, error: unknown, retry: Operation['retry']): boolean {
  // What was taken for a success has failed after all, as a connection does that is lost later.
  if (error && loop.call?.succeeded) {
    loop.call = loop.begin()
    loop.call.attempt()
  }
  const attempt = loop.call?.last
  const wait = operation._timeouts[0] ?? operation._cachedTimeouts?.at(-1)
  if (error) attempt?.fail(error)
  else attempt?.succeed()
  if (attempt) unheard.delete(attempt)
  const isRetried = retry.call(operation, error)
  if (isRetried && wait !== undefined) loop.call?.planBackoff(wait)
  // With a wait still to spare, only `maxRetryTime` refuses a retry.
  else if (loop.call) endLoop(loop.call, wait === undefined ? {} : { deadline: 0 })
  return isRetried
}

function watchOperation(prototype: Operation, libraryVersion: string): void {
  expectMethods(prototype, 'attempt', 'retry')
  patchMethod(
    prototype,
    'attempt',
    (original) =>
      function attempt(this: Operation, work, ...rest) {
        const isCounted = loops.starting
        loops.starting = false
        if (isCounted || typeof work !== 'function') return original.call(this, work, ...rest)
        const operation = callerName(attempt, work)
        const maxAttempts = this._cachedTimeouts ? undefined : this._timeouts.length + 1
        const begin = (): Call =>
          beginCall({ operation, placeholder: true, library: LIBRARY, libraryVersion, maxAttempts })
        const loop = { call: undefined, begin }
        watched.set(this, loop)
        return original.call(this, standInFor(work, loop), ...rest)
      },
  )
  patchMethod(
    prototype,
    'retry',
    (original) =>
      function (this: Operation, error) {
        const loop = watched.get(this)
        return loop ? report(this, loop, error, original) : original.call(this, error)
      },
  )
  for (const name of ['stop', 'reset'] as const) {
    if (!prototype[name]) continue
    patchMethod(
      prototype as Required<Operation>,
      name,
      (original) =>
        function (this: Operation) {
          const attempt = watched.get(this)?.call?.last
          attempt?.stop()
          if (attempt) safely(LIBRARY, () => conclude(attempt))
          original.call(this)
        },
    )
  }
}

export const RETRY: Library = {
  name: LIBRARY,
  majors: [0, 0],
  commonJs: true,
  patches: [
    {
      files: ['lib/retry_operation.js'],
      target: 'RetryOperation.prototype',
      late: (exports) => exports.prototype,
      adapter: watchOperation,
    },
  ],
}
