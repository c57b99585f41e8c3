import { classifyStatus, type HeadersLike, isDeadline } from '../classify/index.ts'
import type { Call } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest, endCall } from './call.ts'
import { type Library, replacingExports } from './library.ts'
import { type AnyFunction, expectMethods, safely, wrapOnce } from './patch.ts'
import { originLearner } from './undici-origin.ts'

const LIBRARY = 'undici'
const UNKNOWN_ORIGIN = 'http://unknown'
/** A property, since an entry in a WeakMap would keep every request alive until a full garbage collection. */
const CALL = Symbol.for('retrylens.undici.call')

interface Options {
  method: string
  origin?: string | URL
  path: string
  headers?: HeadersLike
  signal?: AbortSignal
}

type Callback = (...args: unknown[]) => unknown

/** undici's RetryHandler. One serves all the attempts of a call, and passes the ending on to `handler`. */
interface RetryHandler {
  retryOpts?: { maxRetries: number; methods: string[] }
  handler: object
  [CALL]?: Call | undefined
  [callback: string]: unknown
}

type Dispatch = (options: Options, handler: RetryHandler) => unknown

/** undici 7 renamed the callbacks, and put a controller before their arguments. */
const CALLBACKS = {
  current: { start: 'onResponseStart', end: 'onResponseEnd', error: 'onResponseError', skip: 1 },
  undici6: { start: 'onHeaders', end: 'onComplete', error: 'onError', skip: 0 },
}
const UPGRADES = new Set<string | symbol>(['onRequestUpgrade', 'onUpgrade'])

function follow(call: Call, options: Options, retrier: RetryHandler): void {
  const { start, end, error, skip } = retrier.onResponseStart ? CALLBACKS.current : CALLBACKS.undici6
  expectMethods(retrier, start, error)
  const ending = { signal: options.signal, method: options.method, retriedMethods: retrier.retryOpts?.methods }
  let status: number | undefined
  const finish = (): void => {
    call.last?.succeed(status)
    endCall(call, ending)
  }
  const [onStart, onError] = [retrier[start] as Callback, retrier[error] as Callback]
  const started: Callback = (...args) => {
    status = args[skip] as number
    if (status >= 400) call.last?.failAs(classifyStatus(status, args[skip + 1] as HeadersLike))
    return onStart.apply(retrier, args)
  }
  const failed: Callback = (...args) => {
    const cause = args[skip] as Error | undefined
    // A caller that drops the body of a good response has still been served.
    if (status && cause?.name === 'AbortError' && !isDeadline(cause)) call.last?.succeed(status)
    else call.last?.fail(cause)
    status = undefined
    return onError.apply(retrier, args)
  }
  // Named first: V8 puts a function written straight into a property in its old generation, where it would keep the
  // whole request alive until a full garbage collection.
  retrier[start] = started
  retrier[error] = failed
  // What reaches the caller's handler is final. It may have private fields, so its methods run on itself.
  retrier.handler = new Proxy(retrier.handler, {
    get(handler, name) {
      const value = Reflect.get(handler, name)
      const isFinal = name === end || name === error || UPGRADES.has(name)
      if (typeof value !== 'function') return isFinal ? finish : value
      return (...args: unknown[]) => {
        if (name === error) call.last?.fail(args[skip])
        if (isFinal || (name === start && call.last?.failure)) finish()
        return value.apply(handler, args)
      }
    },
  })
}

function begin(options: Options, retrier: RetryHandler, libraryVersion: string | undefined): Call | undefined {
  if (!retrier.retryOpts) throw new Error('watchUndici must come directly inside the retrying dispatcher')
  const call = beginRequest({ library: LIBRARY, libraryVersion }, attemptsFor(retrier.retryOpts.maxRetries))
  if (!call) return undefined
  const { method, origin, path, headers } = options
  describeRequest(call, { method, url: path, base: origin ?? UNKNOWN_ORIGIN, headers })
  follow(call, options, retrier)
  return call
}

function watchDispatch(dispatch: Dispatch, version: string | undefined): Dispatch {
  const learnOrigin = originLearner()
  return (options, retrier) => {
    if (!(CALL in retrier)) retrier[CALL] = safely(LIBRARY, () => begin(options, retrier, version))
    const call = retrier[CALL]
    const send = (): unknown => dispatch(options, retrier)
    // An attempt that is still running was begun a moment ago, by another copy of this interceptor.
    if (!call || call.last?.running) return send()
    const attempt = call.attempt()
    return attempt.run(options.origin || attempt.number > 1 ? send : () => learnOrigin(call, send))
  }
}

/**
 * An undici interceptor that records attempts. It goes directly inside the retrying dispatcher.
 *
 * @example
 * new RetryAgent(new Agent().compose(watchUndici))
 * new Agent().compose(watchUndici, interceptors.retry())
 */
export function watchUndici<F extends AnyFunction>(dispatch: F): F {
  return watchDispatch(dispatch as unknown as Dispatch, undefined) as unknown as F
}

type Interceptor = (dispatch: Dispatch) => Dispatch

/** Returns `interceptors.retry` with `watchUndici` inside it. */
function watchRetryInterceptor(retry: (options: unknown) => Interceptor, version: string): typeof retry {
  return wrapOnce(retry, () => (options) => {
    const interceptor = retry(options)
    return (dispatch) => interceptor(watchDispatch(dispatch, version))
  })
}

interface Agent {
  dispatch: Dispatch
}

/** Returns `RetryAgent` with `watchUndici` inside it. */
function watchRetryAgent(
  RetryAgent: new (agent: Agent, ...rest: unknown[]) => object,
  version: string,
): typeof RetryAgent {
  const watchAgent = (agent: Agent): Agent => {
    const dispatch = watchDispatch((options, handler) => agent.dispatch(options, handler), version)
    const rest = new Proxy(agent, {
      get(_agent, name) {
        const value = Reflect.get(agent, name)
        return typeof value === 'function' ? value.bind(agent) : value
      },
    })
    return Object.create(rest, { dispatch: { value: dispatch } })
  }
  return new Proxy(RetryAgent, {
    construct: (original, [agent, ...rest], target) =>
      Reflect.construct(original, [Object(agent) === agent ? watchAgent(agent) : agent, ...rest], target),
  })
}

export const UNDICI: Library = {
  name: LIBRARY,
  majors: [6, 8],
  optional: true,
  commonJs: true,
  patches: [
    replacingExports('lib/dispatcher/retry-agent.js', watchRetryAgent),
    replacingExports('lib/interceptor/retry.js', watchRetryInterceptor),
  ],
}
