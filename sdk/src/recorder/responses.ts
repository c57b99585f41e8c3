import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { HeadersLike } from '../classify/index.ts'
import type { Attempt } from './attempt.ts'
import { activeAttempt, shared } from './index.ts'

/**
 * Responses arrive in the async context of whoever opened the socket, so each request is tied to its attempt first.
 * It is a property, since entries in a WeakMap burden every garbage collection.
 */
const OWNER = Symbol('retrylens.attempt')

interface HttpEvent {
  request: { [OWNER]?: Attempt }
  response: { statusCode: number; headers: HeadersLike }
}

/** Frames of undici that send a request from a socket's events: after a wait for a free connection, or again. */
const SENT_LATER = /onDrain|RetryHandler|RedirectHandler/i

function isSentLater(): boolean {
  const limit = Error.stackTraceLimit
  try {
    Reflect.set(Error, 'stackTraceLimit', 16)
    return SENT_LATER.test(String(new Error().stack))
  } catch {
    // The application's `Error.prepareStackTrace` threw, and an error in a subscriber would end the process.
    return true
  } finally {
    Reflect.set(Error, 'stackTraceLimit', limit)
  }
}

function own(request: object, attempt: Attempt): void {
  // Not enumerable, or it would show wherever the application logs a request.
  Reflect.defineProperty(request, OWNER, { value: attempt, configurable: true })
  attempt.sentRequest = true
  answer(attempt, undefined)
}

function answer(attempt: Attempt | undefined, response: Attempt['lastResponse']): void {
  for (let each = attempt; each?.running; each = each.call.enclosing) each.lastResponse = response
}

function onNodeRequest({ request }: HttpEvent): void {
  const attempt = activeAttempt()
  if (attempt) own(request, attempt)
}

function onUndiciRequest({ request }: HttpEvent): void {
  const attempt = activeAttempt()
  // A socket can carry an attempt's context only after that attempt's first request, which therefore needs no check.
  if (attempt && !(attempt.sentRequest && isSentLater())) own(request, attempt)
}

function onResponse({ request, response: { statusCode, headers } }: HttpEvent): void {
  if (statusCode >= 400) answer(request[OWNER], { status: statusCode, headers })
}

const LISTENERS = Object.entries({
  'http.client.request.start': onNodeRequest,
  'http.client.response.finish': onResponse,
  'undici:request:create': onUndiciRequest,
  'undici:request:headers': onResponse,
}) as [string, (event: unknown) => void][]

/** The channels cannot tie a request that waited in a full pool to its attempt, but the call to `fetch` can. */
const FETCH_WATCHER: ProxyHandler<typeof fetch> = {
  apply(original, self, input) {
    const result = Reflect.apply(original, self, input)
    const attempt = activeAttempt()
    if (!attempt || result?.constructor !== Promise) return result
    return result.then((response: Response) => {
      answer(attempt, response?.status >= 400 ? { status: response.status, headers: response.headers } : undefined)
      return response
    })
  },
}

const nodesFetches = shared('fetches', () => new WeakSet<object>())

/** Whether this is Node's own `fetch` with only our watcher around it, so that it holds no code of the application. */
export const isNodesFetch = (fetch: object): boolean => nodesFetches.has(fetch)

/** Lets each attempt know whether its last HTTP request got a 4xx or 5xx answer. Returns how to stop. */
export function watchResponses(): () => void {
  for (const [channel, listener] of LISTENERS) subscribe(channel, listener)
  const original = globalThis.fetch
  // Node's --no-experimental-fetch leaves none.
  const watched = typeof original === 'function' && new Proxy(original, FETCH_WATCHER)
  if (watched && Function.prototype.toString.call(original).includes('internal/deps/undici/')) nodesFetches.add(watched)
  if (watched) Reflect.set(globalThis, 'fetch', watched)
  return () => {
    if (globalThis.fetch === watched) Reflect.set(globalThis, 'fetch', original)
    for (const [channel, listener] of LISTENERS) unsubscribe(channel, listener)
  }
}
