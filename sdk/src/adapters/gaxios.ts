import type { HeadersLike } from '../classify/index.ts'
import { type Call, watch } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest, endCall, timedOut } from './call.ts'
import type { Library, Source } from './library.ts'
import { expectMethods, patchMethod, safely } from './patch.ts'

const LIBRARY = 'gaxios'
const DEFAULT_RETRIES = 3

type Adapter = (options: Options, defaultAdapter: (options: Options) => Promise<unknown>) => Promise<unknown>

interface Options {
  method?: string
  url: string | URL
  headers?: HeadersLike
  signal?: AbortSignal
  adapter?: Adapter | undefined
  retry?: boolean
  retryConfig?: { retry?: number; noResponseRetries?: number; httpMethodsToRetry?: string[]; shouldRetry?: unknown }
}

interface Gaxios {
  /** Makes an attempt, and calls itself with the same options for the next. */
  _request(options: Options): Promise<unknown>
}

const calls = new WeakMap<Options, Call>()

function begin(source: Source, options: Options): Call | undefined {
  const { retry, retryConfig, method, url, headers } = options
  // The application's own `shouldRetry` replaces the limit along with the other rules.
  const retries = retryConfig?.shouldRetry ? undefined : (retryConfig?.retry ?? DEFAULT_RETRIES)
  const call = beginRequest(source, retry || retryConfig ? attemptsFor(retries) : 1)
  if (call) describeRequest(call, { method, url, headers })
  return call
}

/** gaxios merges its own timeout into the caller's signal. */
function hasTimedOut({ signal }: Options): boolean {
  return signal?.reason?.name === 'TimeoutError'
}

/** `_request` reads `adapter` before it first waits, so ours is gone again before anyone else can see it. */
function divert(call: Call, options: Options): void {
  const { adapter } = options
  const hadAdapter = Object.hasOwn(options, 'adapter')
  const watched: Adapter = (_options, defaultAdapter) => {
    if (hadAdapter) options.adapter = adapter
    else delete options.adapter
    const attempt = call.attempt()
    const send = (): Promise<unknown> =>
      adapter ? adapter.call(options, options, defaultAdapter) : defaultAdapter(options)
    return watch(
      () => attempt.run(send),
      (response) => attempt.settle(response),
      (error) => attempt.fail(hasTimedOut(options) ? timedOut() : error),
    )
  }
  options.adapter = watched
}

function end(call: Call, options: Options): void {
  const rules = options.retryConfig?.shouldRetry ? undefined : options.retryConfig
  const { failure, number = 0 } = call.last ?? {}
  const signal = hasTimedOut(options) ? undefined : options.signal
  // Failures without a response have a lower limit of their own.
  const unanswered = failure?.statusCode === undefined && number > (rules?.noResponseRetries ?? number)
  if (unanswered && !signal?.aborted) call.end('max_attempts')
  else endCall(call, { signal, method: options.method, retriedMethods: rules?.httpMethodsToRetry })
}

/**
 * Records the attempts of every gaxios instance, and so of Google's client libraries that use it.
 *
 * @example
 * import { Gaxios } from 'gaxios'
 * watchGaxios(Gaxios)
 */
export function watchGaxios(Gaxios: { prototype: object }, libraryVersion?: string): void {
  const source = { library: LIBRARY, libraryVersion }
  const watched = (original: Gaxios['_request']): Gaxios['_request'] =>
    function (this: Gaxios, options) {
      const earlier = calls.get(options)
      const call = earlier && !earlier.succeeded ? earlier : safely(LIBRARY, () => begin(source, options))
      if (!call) return original.call(this, options)
      divert(call, options)
      if (call === earlier) return original.call(this, options)
      calls.set(options, call)
      const finish = (): void => {
        calls.delete(options)
        end(call, options)
      }
      return watch(() => original.call(this, options), finish, finish)
    }
  safely(LIBRARY, () => {
    expectMethods(Gaxios.prototype, '_defaultAdapter')
    patchMethod(Gaxios.prototype as Gaxios, '_request', watched)
  })
}

export const GAXIOS: Library = {
  name: LIBRARY,
  majors: [5, 8],
  patches: [
    {
      files: ['build/src/gaxios.js', 'build/cjs/src/gaxios.js', 'build/esm/src/gaxios.js'],
      target: 'Gaxios',
      late: (exports) => exports.Gaxios,
      adapter: watchGaxios,
    },
  ],
}
