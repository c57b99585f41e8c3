import { type Call, watch } from '../recorder/index.ts'
import { attemptsFor, beginRequest, describeRequest, type Ending, endCall, timedOut } from './call.ts'
import {
  type Fetch,
  type Hooks,
  ORIGINAL,
  observed,
  originalOf,
  type Result,
  withOptionsAsGiven,
} from './ky-disguise.ts'
import type { Library, Source } from './library.ts'
import { type AnyFunction, patchMethod, safely, wrapOnce } from './patch.ts'

const LIBRARY = 'ky'
const DEFAULT_RETRIES = 2
const DEFAULT_METHODS = ['get', 'put', 'head', 'delete', 'options', 'trace']
const SHORTCUTS = new Set(['get', 'post', 'put', 'patch', 'head', 'delete', 'query'])

interface Options {
  fetch?: Fetch | undefined
  hooks?: Hooks | undefined
  signal?: AbortSignal | null | undefined
  retry?: number | { limit?: number; methods?: string[] } | undefined
}

type Send = (input: unknown, options?: Options) => Result

function retryOf({ retry }: Options): { limit?: number; methods?: string[] } | undefined {
  return typeof retry === 'number' ? { limit: retry } : retry
}

function watchFetch(call: Call, options: Options, ending: Ending): Fetch {
  const given: Fetch = options.fetch ?? globalThis.fetch
  const fetch = originalOf(given) ?? given
  const watched: Fetch = (request, init) => {
    if (call.ended) return fetch(request, init)
    describeRequest(call, request)
    ending.method = request.method
    // ky is retrying a good response that a hook refused, or a fetch that ignored its timeout.
    call.last?.fail(call.last.endedAt === undefined ? timedOut() : new Error('A hook asked for a retry'))
    const attempt = call.attempt()
    const answered = (response: unknown): void => {
      attempt.statusCode = (response as Response).status
      if (attempt.statusCode >= 400) attempt.fail(response)
      else attempt.stop()
    }
    const failed = (error: unknown): void =>
      attempt.fail(request.signal.aborted && !ending.signal?.aborted ? timedOut() : error)
    const send = (): Promise<Response> => fetch(request, init)
    return watch(() => attempt.run(send), answered, failed)
  }
  return Object.defineProperty(watched, ORIGINAL, { value: fetch })
}

/** Makes one ky call. `merged` is what ky will make of `options` and its instance's defaults. */
function follow(source: Source, send: Send, input: unknown, options: Options | undefined, merged: Options): Result {
  const call = safely(LIBRARY, () => beginRequest(source, attemptsFor(retryOf(merged)?.limit ?? DEFAULT_RETRIES)))
  if (!call) return send(input, options)
  const ending: Ending = {
    signal: merged.signal ?? (input as Request | undefined)?.signal,
    method: undefined,
    retriedMethods: retryOf(merged)?.methods ?? DEFAULT_METHODS,
  }
  const ours: Options = Object.assign({}, options, { fetch: watchFetch(call, merged, ending) })
  if (options?.hooks) ours.hooks = safely(LIBRARY, () => withOptionsAsGiven(options.hooks)) ?? options.hooks
  return observed(send(input, ours), (failed, error) => {
    if (failed) call.last?.fail(error)
    else call.last?.succeed(call.last.statusCode)
    endCall(call, ending)
  })
}

/** Records every call of every instance, given ky's private `Ky` class. */
function watchKyClass(Ky: { create: Send }, libraryVersion: string): void {
  const source = { library: LIBRARY, libraryVersion }
  patchMethod(
    Ky,
    'create',
    (create) => (input, options) => follow(source, create.bind(Ky), input, options, options ?? {}),
  )
}

/**
 * Returns a ky that records its attempts, as do the instances made from it.
 *
 * @example
 * import original from 'ky'
 * export const ky = watchKy(original)
 */
export function watchKy<F extends AnyFunction>(ky: F, libraryVersion?: string): F {
  const source = { library: LIBRARY, libraryVersion }
  let defaults: Options = {}
  // The only public way to an instance's defaults.
  safely(LIBRARY, () =>
    (ky as F & { extend(read: (defaults: Options) => Options): unknown }).extend((found) => {
      defaults = found
      return {}
    }),
  )
  const watchSend =
    (send: Send): Send =>
    (input, options) => {
      const retry = { ...retryOf(defaults), ...retryOf(options ?? {}) }
      return follow(source, send, input, options, { ...defaults, ...options, retry })
    }
  const handler: ProxyHandler<F> = {
    apply: (original, _self, [input, options]) => watchSend(original as unknown as Send)(input, options),
    get(original, name) {
      const value = Reflect.get(original, name) as Send
      if (name === 'create' || name === 'extend')
        return (options: unknown) => watchKy(value(options) as unknown as F, libraryVersion)
      return typeof value === 'function' && SHORTCUTS.has(name as string) ? watchSend(value) : value
    },
  }
  return wrapOnce(ky, (original) => new Proxy(original, handler))
}

export const KY: Library = {
  name: LIBRARY,
  majors: [1, 2],
  patches: [{ files: ['distribution/core/Ky.js'], target: 'Ky', late: (exports) => exports.Ky, adapter: watchKyClass }],
}
