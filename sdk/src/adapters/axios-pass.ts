import { AsyncLocalStorage } from 'node:async_hooks'
import type { HeadersLike } from '../classify/index.ts'
import { type Call, shared, watch } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest } from './call.ts'
import type { Source } from './library.ts'
import { safely } from './patch.ts'

export const LIBRARY = 'axios-retry'
const DEFAULT_RETRIES = 3

type Adapter = (config: Config) => Promise<unknown>

export interface RetryState {
  retries?: number
  retryCount?: number
  retryDelay?: (...args: unknown[]) => number
  validateResponse?: unknown
}

export interface Config {
  adapter?: unknown
  transformRequest?: unknown
  method?: string
  url?: string
  baseURL?: string
  headers?: HeadersLike
  signal?: AbortSignal
  transitional?: { legacyInterceptorReqResOrdering?: boolean }
  [LIBRARY]?: RetryState
}

interface Interceptor {
  fulfilled?(value: never): unknown
  rejected?(error: unknown): unknown
  runWhen?(config: Config): boolean
  synchronous?: boolean
}

interface Interceptors {
  forEach(visit: (interceptor: Interceptor) => void): void
}

export interface Axios {
  interceptors: { request: Interceptors; response: Interceptors }
  getAdapter?: (adapter: unknown, config: Config) => Adapter
}

/** One pass through axios. A retry is a new pass, made from inside the one that failed. */
export interface Pass {
  call?: Call | undefined
  config?: Config
  /** Takes our stand-in out of the config. */
  restore?: (() => void) | undefined
}

/** Only axios's default export can resolve adapters. Its instances share the class of their interceptor lists. */
const defaultExports = shared('axios', () => new WeakMap<object, Axios>())
/** axios copies the config for a retry, so only async context leads from the failed pass to the next. */
const failedPasses = new AsyncLocalStorage<Pass>()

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

export function restore(pass: Pass): void {
  pass.restore?.()
  pass.restore = undefined
}

/** Puts a stand-in into the options, only until the library has read it or the application is next to see them. */
function lend<T extends object, K extends keyof T>(pass: Pass, options: T, name: K, standIn: T[K]): void {
  const given = options[name]
  options[name] = standIn
  pass.restore = () => {
    if (options[name] === standIn) options[name] = given
  }
}

/** The call that this pass continues, whether axios-retry or the application's own interceptor sent it again. */
function continued(config: Config): Call | undefined {
  const { call, config: failed } = failedPasses.getStore() ?? {}
  if (!call?.last?.failure || call.ended || !failed) return undefined
  const retryCount = config[LIBRARY]?.retryCount
  const isResent = config.method === failed.method && urlOf(config) === urlOf(failed)
  return isResent || (retryCount && retryCount === failed[LIBRARY]?.retryCount) ? call : undefined
}

/** Runs `step` between the application's last `transformRequest` and the adapter, where none of its code runs. */
export function beforeSending(config: Config, pass: Pass, step: (config: Config) => void): void {
  const { transformRequest } = config
  function first(this: Config, data: unknown): unknown {
    restore(pass)
    // axios may have copied the config since.
    this.transformRequest = transformRequest
    return data
  }
  function last(this: Config, data: unknown): unknown {
    safely(LIBRARY, () => step(this))
    return data
  }
  lend(pass, config, 'transformRequest', [first, transformRequest ?? [], last].flat())
}

/** Makes the request itself one attempt. */
export function divert(
  source: Source,
  instance: Axios,
  config: Config,
  pass: Pass,
  defaults: RetryState | undefined,
): void {
  // axios refuses this itself, but only for an adapter that it knows.
  if (config.url == null && !config.baseURL) return
  const { adapter } = config
  const send = resolveAdapter(instance, config, adapter)
  const retries = config[LIBRARY]?.retries ?? defaults?.retries ?? DEFAULT_RETRIES
  const call = continued(config) ?? beginRequest(source, attemptsFor(retries))
  if (!call) return
  pass.call = call
  pass.config = config
  lend(pass, config, 'adapter', (sent: Config) => {
    restore(pass)
    safely(LIBRARY, () => describeRequest(call, { method: sent.method, url: urlOf(sent), headers: sent.headers }))
    const attempt = call.attempt()
    const failed = (error: unknown): void => {
      const response = (error as { response?: unknown } | undefined)?.response
      // `validateResponse` makes axios reject every response, good ones too.
      if (sent[LIBRARY]?.validateResponse && response) attempt.settle(response)
      else attempt.fail(error)
    }
    return watch(
      () => attempt.run(send, sent),
      (response) => attempt.settle(response),
      failed,
    )
  })
}

/** axios-retry counts a retry once an async `retryCondition` is done, and just before it reads `retryDelay`. */
function onRetryCounted(pass: Pass, state: RetryState, listener: () => void): void {
  let value = state.retryCount
  const set = (count: number): void => {
    value = count
    restore(pass)
    listener()
  }
  Object.defineProperty(state, 'retryCount', { get: () => value, set })
  pass.restore = () => void Object.defineProperty(state, 'retryCount', { value, writable: true })
}

/** Runs a handler of a failure, which may send the request again. */
export function handleFailure(pass: Pass, rejected: (error: unknown) => unknown, error: unknown): unknown {
  restore(pass)
  const before = pass.config?.[LIBRARY]
  const result = failedPasses.run(pass, rejected, error)
  // axios-retry's handler renews its state at once, and asks for the delay a moment later.
  const state = pass.config?.[LIBRARY]
  const retryDelay = state?.retryDelay
  if (state === before || !retryDelay || (state.retryCount ?? 0) >= (state.retries ?? 0)) return result
  const standIn = (...args: unknown[]): number => {
    restore(pass)
    const delay = retryDelay(...args)
    pass.call?.planBackoff(delay)
    return delay
  }
  onRetryCounted(pass, state, () => lend(pass, state, 'retryDelay', standIn))
  return result
}
