import type { ClientRequest, IncomingMessage } from 'node:http'
import { Content } from './content.ts'
import { beginExchange, type Exchange } from './exchange.ts'
import { hiddenSlot } from './hidden.ts'
import { beforeMethod, guarded, type Undo, undoAll } from './intercept.ts'
import type { SentRequest } from './sent.ts'
import { isInTimer } from './sites.ts'

interface Watched {
  exchange: Exchange | undefined
  sent: SentRequest
  response?: IncomingMessage
  timedOut?: boolean
}

const watched = hiddenSlot<Watched>()

/** A proxy passes on its caller's Host header, so that names the port only where it agrees with the address. */
function originOf(request: ClientRequest, port: unknown): string {
  const host = request.host.includes(':') ? `[${request.host}]` : request.host
  if (port) return `${request.protocol}//${host}:${port}`
  const header = String(request.getHeader('host'))
  return `${request.protocol}//${header.startsWith(`${host}:`) ? header : host}`
}

function headOf(request: ClientRequest): string | undefined {
  const { _header: text } = request as { _header?: unknown }
  return typeof text === 'string' ? text : undefined
}

/** Headers that were given as a list exist only as the text that is sent. */
function headersOf(request: ClientRequest): unknown[] | Record<string, unknown> {
  const headers = request.getHeaders()
  const text = 'host' in headers ? undefined : headOf(request)
  return text ? [...text.matchAll(/\n([^:\r]+): ([^\r]*)/g)].flatMap((line) => line.slice(1)) : headers
}

/** A request begins when it asks its agent for a socket, or with an agent of another kind, when it is first written to. */
function watch(request: ClientRequest, port?: unknown): Watched {
  let found = watched.get(request)
  if (!found) {
    const { method, path } = request
    const sent = {
      method,
      origin: originOf(request, port),
      path,
      headers: () => headersOf(request),
      head: () => headOf(request),
      content: undefined,
    }
    found = { sent, exchange: request.hasHeader('upgrade') ? undefined : beginExchange(sent) }
    watched.set(request, found)
  }
  return found
}

function onWrite(request: ClientRequest, chunk: unknown): void {
  const { exchange, sent } = watch(request)
  if (!exchange || !chunk || typeof chunk === 'function' || (chunk as string).length === 0) return
  sent.content ??= new Content()
  sent.content.add(chunk)
}

function onEnd(request: ClientRequest, chunk: unknown): void {
  onWrite(request, chunk)
  const { content } = watch(request).sent
  if (content) content.complete = true
}

function onResponse(found: Watched, exchange: Exchange, response: IncomingMessage): void {
  found.response = response
  exchange.respond(response.statusCode ?? 0, (response.statusCode ?? 0) < 300 ? undefined : response.headers)
  const ended = guarded(() => (response.complete ? exchange.complete() : exchange.fail(response.errored)))
  response.on('end', ended).on('aborted', ended)
}

/** A request that has not been ended may have more of its body to come. */
function noteUnfinished({ writableEnded }: ClientRequest, { sent }: Watched): void {
  if (!writableEnded) sent.content ??= new Content()
}

function onEvent(request: ClientRequest, event: unknown, value: unknown): void {
  if (event !== 'response' && event !== 'error' && event !== 'timeout' && event !== 'close') return
  const found = watched.get(request)
  const exchange = found?.exchange
  if (!exchange) return
  noteUnfinished(request, found)
  if (event === 'response') onResponse(found, exchange, value as IncomingMessage)
  else if (event === 'timeout') found.timedOut = true
  else if (found.response?.complete) exchange.complete()
  else if (event === 'error') exchange.fail(value)
}

/** Node reports a request that its caller destroyed as a reset connection, and only later. */
function onDestroy(request: ClientRequest, error: unknown): void {
  const found = watched.get(request)
  const exchange = found?.exchange
  if (!exchange || request.destroyed) return
  noteUnfinished(request, found)
  if (found.response?.complete) exchange.complete()
  else if (found.timedOut || (!error && !found.response && isInTimer())) exchange.cancel('The request timed out')
  else if (error) exchange.fail(error, true)
  else exchange.cancel(undefined)
}

/** Watches `node:http` and `node:https`, whose diagnostics channels show neither bodies nor, on Node 20, errors. */
export function watchHttp(): Undo {
  // An `import` of this module loads Node's own undici, which then takes the global dispatcher from the application's.
  const http = process.getBuiltinModule('node:http')
  const { prototype } = http.ClientRequest
  return undoAll([
    beforeMethod(http.Agent.prototype, 'addRequest', (_agent, request: ClientRequest, options?: { port?: unknown }) => {
      if (request instanceof http.ClientRequest) watch(request, options?.port)
    }),
    beforeMethod(prototype, 'write', onWrite),
    beforeMethod(prototype, 'end', onEnd),
    beforeMethod(prototype, 'emit', onEvent),
    beforeMethod(prototype, 'destroy', onDestroy),
  ])
}
