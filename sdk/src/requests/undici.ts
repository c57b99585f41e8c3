import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { EventEmitter } from 'node:events'
import { createRequire } from 'node:module'
import { allowFrames, restoreFrames } from '../recorder/frames.ts'
import { UNKNOWN_CAUSE } from './causes.ts'
import { Content } from './content.ts'
import { beginExchange, type Exchange } from './exchange.ts'
import { hiddenSlot } from './hidden.ts'
import { beforeMethod, guarded, replaceMethod, type Undo, undoAll } from './intercept.ts'
import { currentSite, sampleSite } from './sites.ts'
import { currentSender, type Sender } from './tracked.ts'

interface Request {
  method: string
  origin: string | URL
  path: string
  headers: unknown[] | string
  body: unknown
  contentLength: number | null
  upgrade: unknown
}

/** What the call on the stack knows of the request that it is about to make, and undici's channels do not. */
interface Intent extends Sender {
  content?: Content | undefined
  signal?: AbortSignal | null | undefined
  exchange?: Exchange | undefined
}

interface Watched {
  exchange: Exchange
  signal: AbortSignal | null | undefined
  /** The body, if it is known only as it is sent. */
  streamed: Content | undefined
}

const GLOBAL_DISPATCHERS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`))
const watched = hiddenSlot<Watched>()
const queued = hiddenSlot<Intent | undefined>()
const patched = new Set<object>()
const undos: Undo[] = []
let intent: Intent | undefined
let requestsMade = 0
let dispatchDepth = 0

function clientOf(connection: object): object | undefined {
  const key = Object.getOwnPropertySymbols(connection).find(({ description }) => description === 'client')
  return key && Reflect.get(connection, key)
}

export const isUndicis = (session: object): boolean => clientOf(session) !== undefined

function isNew(prototype: object): boolean {
  return !patched.has(prototype) && patched.add(prototype) !== undefined
}

/**
 * A full pool makes a request later, from a socket's event and so in a stranger's context. Its dispatchers hand on the
 * same options, which carry the sender meanwhile.
 */
function watchDispatchers(dispatcher: unknown): void {
  let base = Object(dispatcher) === dispatcher ? Object.getPrototypeOf(dispatcher) : null
  while (base && !(Object.hasOwn(base, 'dispatch') && Object.hasOwn(base, 'destroyed')))
    base = Object.getPrototypeOf(base)
  if (!base || !isNew(base)) return
  const wrap = (original: (...args: unknown[]) => unknown) =>
    function (this: unknown, options: unknown, handler: unknown): unknown {
      if (Object(options) !== options) return original.call(this, options, handler)
      const [outer, madeBefore] = [intent, requestsMade]
      const waited = queued.get(options as object)
      // A retry reuses its options too, and then hands them to a pool, not to its client.
      if (waited) queued.set(options as object, undefined)
      // A pool's client is called from outside the pool only for what has waited, even since before we watched it.
      const isFromQueue = dispatchDepth++ === 0 && isClient(this as object)
      if (isFromQueue && waited) intent = waited
      else if (isFromQueue && (this as EventEmitter).listenerCount('drain') > 0) intent = unknownSender()
      const limit = allowFrames(1)
      try {
        return original.call(this, options, handler)
      } finally {
        dispatchDepth--
        restoreFrames(limit, 1)
        if (requestsMade === madeBefore) queued.set(options as object, asQueued(intent ?? currentSender()))
        intent = outer
      }
    }
  undos.push(replaceMethod(base, 'dispatch', wrap))
}

function asQueued(sender: Intent): Intent {
  sender.queued ??= { site: sender.cause ? currentSite() : sampleSite() }
  return sender
}

const isClient = (dispatcher: object): boolean => 'pipelining' in dispatcher

const unknownSender = (): Sender => ({
  scope: { correlationId: undefined, attempt: undefined },
  cause: UNKNOWN_CAUSE,
  queued: { site: undefined },
})

/** Finds the dispatchers before a first burst of requests can fill a pool. A bundled copy shows only once it connects. */
function watchLoadedDispatchers(): void {
  for (const key of GLOBAL_DISPATCHERS) watchDispatchers(Reflect.get(globalThis, key))
  for (const [path, loaded] of Object.entries(createRequire(process.execPath).cache)) {
    const prototype = /undici.lib.(?:dispatcher.)?dispatcher-base\.js$/.test(path) && loaded?.exports.prototype
    if (prototype) watchDispatchers(Object.create(prototype))
  }
}

function onBodySent(request: object, chunk: unknown): void {
  watched.get(request)?.streamed?.add(chunk)
}

function onCreate({ request }: { request: Request }): void {
  requestsMade++
  const prototype = Object.getPrototypeOf(request)
  // Each copy of undici has classes of its own.
  if (isNew(prototype)) {
    if (prototype.onBodySent) undos.push(beforeMethod(prototype, 'onBodySent', onBodySent))
    watchLoadedDispatchers()
  }
  if (request.upgrade) return
  const { method, path, body } = request
  const isStream = body != null && !(body instanceof Uint8Array)
  const streamed = isStream && !intent?.content?.isReadable ? new Content() : undefined
  const content = body == null ? undefined : isStream ? (streamed ?? intent?.content) : Content.of(body)
  const origin = typeof request.origin === 'string' ? request.origin : request.origin.origin
  // undici 5 keeps its headers as text.
  const headers = (): unknown[] =>
    Array.isArray(request.headers) ? request.headers : request.headers.split(/: |\r\n/).slice(0, -1)
  const exchange = beginExchange({ method, origin, path, headers, content }, intent)
  if (!exchange) return
  watched.set(request, { exchange, signal: intent?.signal, streamed })
  if (intent) intent.exchange = exchange
}

function endWith({ exchange, signal }: Omit<Watched, 'streamed'>, error: unknown): void {
  if (signal?.aborted) exchange.cancel(signal.reason)
  else exchange.fail(error)
}

interface Event {
  request: Request
  response: { statusCode: number; headers: unknown }
  error: unknown
  socket: object
}

const LISTENERS = Object.entries<(event: Event) => void>({
  'undici:request:create': onCreate,
  'undici:request:bodySent': ({ request }) => {
    const streamed = watched.get(request)?.streamed
    if (streamed) streamed.complete = true
  },
  'undici:request:headers': ({ request, response }) => {
    watched.get(request)?.exchange.respond(response.statusCode, response.headers)
  },
  'undici:request:trailers': ({ request }) => watched.get(request)?.exchange.complete(),
  'undici:request:error': ({ request, error }) => {
    const found = watched.get(request)
    if (found) endWith(found, error)
  },
  'undici:client:connected': ({ socket }) => watchDispatchers(clientOf(socket)),
}).map(([channel, listener]) => [channel, guarded(listener) as (event: unknown) => void] as const)

const noteIntent = guarded((input: unknown, init: (RequestInit & { dispatcher?: unknown }) | undefined) => {
  const content = init?.body == null ? undefined : Content.of(init.body)
  const signal = init?.signal ?? (typeof input === 'object' ? (input as globalThis.Request | null)?.signal : undefined)
  const { scope, cause } = currentSender()
  // Spelled out: on Node 20, adding fields to a spread object takes V8's slow path every time.
  intent = { scope, cause, content, signal, exchange: undefined }
  watchDispatchers(init?.dispatcher)
})

/** A refused connection never gets to see the body, and an abort is not reported while a connection is being made. */
const FETCH_WATCHER: ProxyHandler<typeof fetch> = {
  apply(original, self, args: Parameters<typeof fetch>) {
    const outer = intent
    noteIntent(args[0], args[1])
    const own = intent
    const limit = allowFrames(1)
    try {
      const result = Reflect.apply(original, self, args)
      const { exchange, signal } = own ?? {}
      if (!exchange || !signal || result?.constructor !== Promise) return result
      return result.catch((error: unknown) => {
        if (signal.aborted) guarded(endWith)({ exchange, signal }, error)
        throw error
      })
    } finally {
      restoreFrames(limit, 1)
      intent = outer
    }
  },
}

/** Watches `fetch` and every copy of undici. */
export function watchUndici(): Undo {
  for (const [channel, listener] of LISTENERS) subscribe(channel, listener)
  const original = globalThis.fetch
  // Node's --no-experimental-fetch leaves none.
  const watchedFetch = typeof original === 'function' && new Proxy(original, FETCH_WATCHER)
  if (watchedFetch) Reflect.set(globalThis, 'fetch', watchedFetch)
  return () => {
    if (globalThis.fetch === watchedFetch) Reflect.set(globalThis, 'fetch', original)
    for (const [channel, listener] of LISTENERS) unsubscribe(channel, listener)
    undoAll(undos)()
    patched.clear()
  }
}
