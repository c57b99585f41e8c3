import { AsyncLocalStorage } from 'node:async_hooks'
import type { Duplex } from 'node:stream'
import type { HeadersLike } from '../classify/index.ts'
import { real } from '../real.ts'
import type { Attempt, Call } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest, endAborted, endCall } from './call.ts'
import type { Library, Source } from './library.ts'
import { expectMethods, patchMethod, safely } from './patch.ts'

const LIBRARY = 'got'
/** How long a `retry` event may wait for the next request. A stream's listener is free to make none. */
const HANDOVER_MS = 1000
const ATTEMPT = Symbol('retrylens.attempt')

/** got makes a new one of these for each attempt, and keeps it through redirects. */
interface Request {
  options: {
    method: string
    url: URL
    headers: HeadersLike
    signal?: AbortSignal
    retry: { limit: number; methods: string[] }
  }
  retryCount: number
  /** Null where the request is not recorded. */
  [ATTEMPT]?: Watch | null
  _makeRequest(...args: unknown[]): unknown
  _beforeError(error: unknown, ...rest: unknown[]): unknown
  _destroy(error: unknown, callback: unknown): unknown
  emit(event: string, ...args: unknown[]): boolean
}

interface Watch {
  attempt: Attempt
  response?: unknown
  retried?: boolean
}

/** Nothing but async context leads from a `retry` event to the request that it causes. */
const retrying = new AsyncLocalStorage<Call>()

function begin(source: Source, { options, retryCount }: Request): Watch | undefined {
  const earlier = retryCount > 0 ? retrying.getStore() : undefined
  const call = earlier && !earlier.ended ? earlier : beginRequest(source, attemptsFor(options.retry.limit))
  if (!call) return undefined
  describeRequest(call, { method: options.method, url: options.url, headers: options.headers })
  return { attempt: call.attempt() }
}

function end({ options }: Request, { attempt }: Watch): void {
  if (attempt.call.last !== attempt) return
  endCall(attempt.call, { signal: options.signal, method: options.method, retriedMethods: options.retry.methods })
}

/** got destroys a request when it is done, when it is cancelled, and just before it announces a retry. */
function destroyed(request: Request, watch: Watch, error: unknown): void {
  const { attempt, response } = watch
  if (error) attempt.fail(error)
  else if (response) attempt.settle(response)
  else if (attempt.running) {
    attempt.fail(new DOMException('The request was cancelled', 'AbortError'))
    endAborted(attempt.call, request.options.signal?.reason)
  }
  if (attempt.failure) void Promise.resolve().then(() => watch.retried || end(request, watch))
  else attempt.call.end()
}

function announceRetry(
  request: Request,
  watch: Watch,
  emit: Request['emit'],
  args: Parameters<Request['emit']>,
): boolean {
  watch.retried = true
  real.setTimeout(end, HANDOVER_MS, request, watch).unref()
  return retrying.run(watch.attempt.call, () => emit.apply(request, args))
}

function patch(source: Source, prototype: Request): void {
  expectMethods(prototype, '_makeRequest', '_beforeError', '_destroy')
  patchMethod(
    prototype,
    '_makeRequest',
    (original) =>
      function (this: Request, ...args) {
        if (this[ATTEMPT] === undefined) {
          Object.defineProperty(this, ATTEMPT, { value: safely(LIBRARY, () => begin(source, this)) ?? null })
        }
        const attempt = this[ATTEMPT]?.attempt
        return attempt ? attempt.run(() => original.apply(this, args)) : original.apply(this, args)
      },
  )
  patchMethod(
    prototype,
    '_beforeError',
    (original) =>
      function (this: Request, error, ...rest) {
        this[ATTEMPT]?.attempt.fail(error)
        return original.call(this, error, ...rest)
      },
  )
  patchMethod(
    prototype,
    '_destroy',
    (original) =>
      function (this: Request, error, callback) {
        const watch = this[ATTEMPT]
        if (watch) destroyed(this, watch, error)
        return original.call(this, error, callback)
      },
  )
  patchMethod(
    prototype,
    'emit',
    (original) =>
      function (this: Request, ...args) {
        const watch = this[ATTEMPT]
        const event = args[0]
        if (watch && event === 'retry') return announceRetry(this, watch, original, args)
        if (watch && event === 'response') watch.response = args[1]
        // A stream that was read to its end is never destroyed. A promise has yet to parse the body and run its hooks.
        if (watch && event === 'end' && isStream(this)) destroyed(this, watch, undefined)
        return original.apply(this, args)
      },
  )
}

function isStream(request: Request): boolean {
  return !Reflect.get(request, '_noPipe')
}

/**
 * Records the attempts of got and of every instance made from it.
 *
 * @example
 * import got from 'got'
 * watchGot(got)
 */
export function watchGot(got: { stream: unknown }, libraryVersion?: string): void {
  safely(LIBRARY, () => {
    // got does not export its request class. A request without a URL is an instance of it, and sends nothing.
    const probe = (got.stream as () => Duplex)()
    probe.on('error', () => {}).destroy()
    patch({ library: LIBRARY, libraryVersion }, Object.getPrototypeOf(probe))
  })
}

const files = ['dist/source/index.js']

export const GOT: Library = {
  name: LIBRARY,
  majors: [11, 16],
  patches: [
    { files, majors: [12, 16], target: 'got', late: (exports) => exports.default, adapter: watchGot },
    { files, majors: [11, 11], target: 'module.exports', late: (exports) => exports.default, adapter: watchGot },
  ],
}
