import { classifyStatus, type HeadersLike } from '../classify/index.ts'
import { type Attempt, type Call, shared } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest, endCall, sendDirectly } from './call.ts'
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

interface Dispatchers {
  /** Whether the process has a retrying dispatcher, which any `fetch` may then be using. */
  anyRetries: boolean
  /** The attempt whose dispatch is on the stack. A retrying dispatcher inside it is a nested layer. */
  dispatching: Attempt | undefined
}

export const dispatchers = shared<Dispatchers>('undici', () => ({ anyRetries: false, dispatching: undefined }))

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
    if (status && cause?.name === 'AbortError') call.last?.succeed(status)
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

function begin(options: Options, retrier: RetryHandler): Call | undefined {
  if (!retrier.retryOpts) throw new Error('watchUndici must come directly inside the retrying dispatcher')
  const call = beginRequest(LIBRARY, attemptsFor(retrier.retryOpts.maxRetries))
  if (!call) return undefined
  const { method, origin, path, headers } = options
  describeRequest(call, { method, url: path, base: origin ?? UNKNOWN_ORIGIN, headers })
  follow(call, options, retrier)
  return call
}

/**
 * An undici interceptor that records attempts. It goes directly inside the retrying dispatcher.
 *
 * @example
 * new RetryAgent(new Agent().compose(watchUndici))
 * new Agent().compose(watchUndici, interceptors.retry())
 */
export function watchUndici<F extends AnyFunction>(dispatch: F): F {
  dispatchers.anyRetries = true
  const learnOrigin = originLearner()
  const watched: Dispatch = (options, retrier) => {
    const outer = dispatchers.dispatching
    if (!(CALL in retrier)) {
      const first = (): Call | undefined => safely(LIBRARY, () => begin(options, retrier))
      retrier[CALL] = outer ? outer.run(first) : first()
    }
    const call = retrier[CALL]
    const send = (): unknown => (dispatch as unknown as Dispatch)(options, retrier)
    // An attempt that is still running was begun a moment ago, by another copy of this interceptor.
    if (!call || call.last?.running) return send()
    const attempt = call.attempt()
    dispatchers.dispatching = attempt
    try {
      return sendDirectly(attempt, options.origin || attempt.number > 1 ? send : () => learnOrigin(call, send))
    } finally {
      dispatchers.dispatching = outer
    }
  }
  return watched as unknown as F
}

type Interceptor = (dispatch: Dispatch) => Dispatch

/** Returns `interceptors.retry` with `watchUndici` inside it. */
export function watchRetryInterceptor(retry: (options: unknown) => Interceptor): typeof retry {
  return wrapOnce(retry, () => (options) => {
    const interceptor = retry(options)
    return (dispatch) => interceptor(watchUndici(dispatch))
  })
}

interface Agent {
  dispatch: Dispatch
}

/** Returns `RetryAgent` with `watchUndici` inside it. */
export function watchRetryAgent(RetryAgent: new (agent: Agent, ...rest: unknown[]) => object): typeof RetryAgent {
  const watchAgent = (agent: Agent): Agent => {
    const dispatch = watchUndici<Dispatch>((options, handler) => agent.dispatch(options, handler))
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
