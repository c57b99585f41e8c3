import type { HeadersLike } from '../classify/index.ts'
import { type Call, shared } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest, endCall, sendDirectly } from './call.ts'
import { type AnyFunction, patchMethod, safely, wrapOnce } from './patch.ts'

const LIBRARY = 'axios-retry'
const DEFAULT_RETRIES = 3
const NODE_ADAPTERS = new Set(['http', 'httpAdapter'])

type Adapter = ((config: Config) => Promise<unknown>) & { [PASS]?: Pass }

interface RetryState {
  retries?: number
  retryDelay?: (...args: unknown[]) => number
  validateResponse?: unknown
}

interface Config {
  adapter?: unknown
  method?: string
  url?: string
  baseURL?: string
  headers?: HeadersLike
  signal?: AbortSignal
  [LIBRARY]?: RetryState
}

interface Interceptors {
  forEach(visit: (interceptor: object) => void): void
}

interface Axios {
  interceptors: { request: Interceptors; response: Interceptors }
  getAdapter?: (adapter: unknown, config: Config) => Adapter
}

/** One pass through axios. A retry is a new pass, made from inside the one that failed. */
interface Pass {
  call?: Call | undefined
  config?: Config
  /** What the application chose as `config.adapter`. */
  adapter?: unknown
}

/** Only axios's default export can resolve adapters. Its instances share the class of their interceptor lists. */
const defaultExports = shared('axios', () => new WeakMap<object, Axios>())
/** axios copies a config for each retry but keeps its functions, so our adapter is what links the passes of a call. */
const PASS = Symbol('retrylens.pass')

const passOf = ({ adapter }: Config): Pass | undefined => (adapter as Adapter | undefined)?.[PASS]

/** Makes a copy of axios known, so that its instances can be watched. */
export function noteAxios(axios: object): void {
  defaultExports.set((axios as Axios).interceptors.request.constructor, axios as Axios)
}

function resolveAdapter(instance: Axios, config: Config, adapter: unknown): Adapter {
  if (typeof adapter === 'function') return adapter as Adapter
  const axios = instance.getAdapter ? instance : defaultExports.get(instance.interceptors.request.constructor)
  if (!axios?.getAdapter) throw new Error('it needs axios 1.5 or newer')
  return axios.getAdapter(adapter, config)
}

function urlOf({ baseURL, url = '' }: Config): string {
  const text = String(url)
  if (!baseURL || /^[a-z][a-z\d+.-]*:\/\//i.test(text)) return text
  return `${baseURL.endsWith('/') ? baseURL.slice(0, -1) : baseURL}${text.startsWith('/') ? '' : '/'}${text}`
}

function watchDelay(call: Call, state: RetryState | undefined): void {
  const retryDelay = state?.retryDelay
  if (!retryDelay || call.last?.number !== 1) return
  state.retryDelay = (...args) => {
    const delay = retryDelay(...args)
    call.planBackoff(delay)
    return delay
  }
}

/** Puts an adapter into the config that makes the request itself, with all interceptors done, one attempt. */
function divert(instance: Axios, config: Config, pass: Pass, defaults: RetryState | undefined): void {
  const previous = passOf(config)
  const adapter = previous ? previous.adapter : config.adapter
  // axios refuses this itself, but only for an adapter that it knows.
  if (config.url == null && !config.baseURL) return
  const send = resolveAdapter(instance, config, adapter)
  const retries = config[LIBRARY]?.retries ?? defaults?.retries ?? DEFAULT_RETRIES
  const isRetry = previous?.call && !previous.call.ended && !previous.call.succeeded
  const call = isRetry ? previous.call : beginRequest(LIBRARY, attemptsFor(retries))
  if (!call) return
  const watched: Adapter = (sent) => {
    pass.config = sent
    safely(LIBRARY, () => describeRequest(call, { method: sent.method, url: urlOf(sent), headers: sent.headers }))
    const attempt = call.attempt()
    const succeeded = (response: unknown): unknown => {
      sent.adapter = adapter
      attempt.settle(response)
      return response
    }
    const failed = (error: { response?: unknown } | undefined): never => {
      // `validateResponse` makes axios reject every response, good ones too.
      if (sent[LIBRARY]?.validateResponse && error?.response) attempt.settle(error.response)
      else attempt.fail(error)
      watchDelay(call, sent[LIBRARY])
      throw error
    }
    try {
      // Any adapter but the one for node:http may hold a retry loop of its own.
      const answer = NODE_ADAPTERS.has(send.name) ? sendDirectly(attempt, () => send(sent)) : attempt.run(send, sent)
      return answer.then(succeeded, failed)
    } catch (error) {
      return failed(error as undefined)
    }
  }
  pass.call = call
  pass.config = config
  pass.adapter = adapter
  watched[PASS] = pass
  config.adapter = watched
}

function finish({ call, config, adapter }: Pass): void {
  if (!call || !config) return
  if (passOf(config)) config.adapter = adapter
  endCall(call, { signal: config.signal })
}

/**
 * axios lists its request interceptors and then its response interceptors for every pass, in one go. Adding ours to
 * those listings gives each pass a pair of its own, and leaves the application's interceptors and their IDs alone.
 */
function watchInstance(instance: Axios, defaults: RetryState | undefined): void {
  let latest: Pass = {}
  patchMethod(instance.interceptors.request, 'forEach', (forEach) => (visit) => {
    const pass: Pass = {}
    const fulfilled = (config: Config): Config => {
      safely(LIBRARY, () => divert(instance, config, pass, defaults))
      return config
    }
    visit({ fulfilled, synchronous: true })
    forEach.call(instance.interceptors.request, visit)
    latest = pass
  })
  patchMethod(instance.interceptors.response, 'forEach', (forEach) => (visit) => {
    const pass = latest
    forEach.call(instance.interceptors.response, visit)
    const fulfilled = (response: unknown): unknown => {
      finish(pass)
      return response
    }
    visit({ fulfilled, rejected: (error: unknown) => Promise.reject(fulfilled(error)) })
  })
}

/**
 * Returns an axios-retry that records the attempts of the instances given to it. `axios` is axios's default export.
 *
 * @example
 * import axios from 'axios'
 * import original from 'axios-retry'
 * const axiosRetry = watchAxiosRetry(original, axios)
 * axiosRetry(axios.create({ baseURL }), { retries: 3 })
 */
export function watchAxiosRetry<F extends AnyFunction>(axiosRetry: F, axios?: object): F {
  if (axios) safely(LIBRARY, () => noteAxios(axios))
  const apply = (original: F, self: unknown, args: [Axios, RetryState?]): unknown => {
    const result = Reflect.apply(original, self, args)
    safely(LIBRARY, () => watchInstance(args[0], args[1]))
    return result
  }
  return wrapOnce(axiosRetry, (original) => new Proxy(original, { apply }))
}
