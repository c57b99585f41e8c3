import {
  type Axios,
  beforeSending,
  type Config,
  divert,
  handleFailure,
  LIBRARY,
  noteAxios,
  type Pass,
  type RetryState,
  restore,
} from './axios-pass.ts'
import { endCall } from './call.ts'
import type { Library, Source } from './library.ts'
import { type AnyFunction, patchMethod, safely, wrapOnce } from './patch.ts'

/**
 * axios lists its request interceptors and then its response interceptors for every pass, in one go. Adding ours to
 * those listings gives each pass its own, and leaves the application's interceptors and their IDs alone.
 */
function watchInstance(source: Source, instance: Axios, defaults: RetryState | undefined): void {
  let latest: Pass = {}
  patchMethod(instance.interceptors.request, 'forEach', (forEach) => (visit) => {
    const pass: Pass = {}
    const fulfilled = (config: Config): Config => {
      safely(LIBRARY, () => beforeSending(config, pass, (final) => divert(source, instance, final, pass, defaults)))
      return config
    }
    // Ours must run last, and axios runs them in reverse unless it is told otherwise.
    const isReversed = (config: Config): boolean => config.transitional?.legacyInterceptorReqResOrdering !== false
    visit({ fulfilled, synchronous: true, runWhen: isReversed })
    forEach.call(instance.interceptors.request, visit)
    visit({ fulfilled, synchronous: true, runWhen: (config) => !isReversed(config) })
    latest = pass
  })
  patchMethod(instance.interceptors.response, 'forEach', (forEach) => (visit) => {
    const pass = latest
    forEach.call(instance.interceptors.response, (interceptor) => {
      const { rejected } = interceptor
      visit(rejected ? { ...interceptor, rejected: (error) => handleFailure(pass, rejected, error) } : interceptor)
    })
    const finish = (result: unknown): unknown => {
      restore(pass)
      if (pass.call) endCall(pass.call, { signal: pass.config?.signal })
      return result
    }
    visit({ fulfilled: finish, rejected: (error) => Promise.reject(finish(error)) })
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
export function watchAxiosRetry<F extends AnyFunction>(axiosRetry: F, axios?: object, libraryVersion?: string): F {
  if (axios) safely(LIBRARY, () => noteAxios(axios))
  const apply = (original: F, self: unknown, args: [Axios, RetryState?]): unknown => {
    const result = Reflect.apply(original, self, args)
    safely(LIBRARY, () => watchInstance({ library: LIBRARY, libraryVersion }, args[0], args[1]))
    return result
  }
  return wrapOnce(axiosRetry, (original) => new Proxy(original, { apply }))
}

const adapter = (axiosRetry: AnyFunction, version: string): AnyFunction =>
  watchAxiosRetry(axiosRetry, undefined, version)

export const AXIOS_RETRY: Library = {
  name: LIBRARY,
  majors: [3, 4],
  patches: [
    {
      files: ['dist/cjs/index.js', 'lib/cjs/index.js'],
      target: 'exports.default',
      assignTo: 'exports.default',
      adapter,
    },
    { files: ['lib/esm/index.js'], target: 'axiosRetry', assignTo: 'axiosRetry', adapter },
    {
      files: ['dist/esm/index.js'],
      rewrite: [
        'export default axiosRetry;',
        'let retrylensDefault = axiosRetry; export { retrylensDefault as default };',
      ],
      target: 'axiosRetry',
      assignTo: 'retrylensDefault',
      adapter,
    },
  ],
}

export const AXIOS: Library = {
  name: 'axios',
  majors: [1, 1],
  optional: true,
  commonJs: true,
  patches: [
    { files: ['lib/axios.js'], target: 'axios', adapter: noteAxios },
    { files: ['dist/node/axios.cjs'], target: 'module.exports', late: (exports) => exports, adapter: noteAxios },
  ],
}
