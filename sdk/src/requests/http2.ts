import http2, { type ClientHttp2Session, type ClientHttp2Stream, type IncomingHttpHeaders } from 'node:http2'
import { syncBuiltinESMExports } from 'node:module'
import { classifyError } from '../classify/index.ts'
import { Content } from './content.ts'
import { beginExchange, type Exchange } from './exchange.ts'
import { hiddenSlot } from './hidden.ts'
import { afterMethod, beforeMethod, type Undo, undoAll } from './intercept.ts'
import { isUndicis } from './undici.ts'

type Headers = Record<string, unknown>

interface Watched {
  exchange: Exchange
  content: Content
  session: ClientHttp2Session
  isGrpc: boolean
  deadlineMs: number
  answered: boolean
}

const GRPC_UNITS_MS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 }
const origins = hiddenSlot<string>()
const watched = hiddenSlot<Watched>()

function deadlineOf(timeout: unknown): number {
  const [, amount, unit = ''] = /^(\d+)([HMSmun])$/.exec(String(timeout)) ?? []
  return amount ? Number(amount) * (GRPC_UNITS_MS[unit] ?? 1) : Number.POSITIVE_INFINITY
}

function watchStream(session: ClientHttp2Session, stream: ClientHttp2Stream): void {
  const origin = origins.get(session)
  const headers = stream.sentHeaders as Headers
  // undici reports its own requests, over any protocol.
  if (!origin || headers[':protocol'] || isUndicis(session)) return
  const content = new Content()
  content.complete = stream.writableEnded
  const [method, path] = [String(headers[':method']), String(headers[':path'])]
  const isGrpc = String(headers['content-type']).startsWith('application/grpc')
  const operation = isGrpc ? path.slice(1) : undefined
  const exchange = beginExchange({ method, origin, path, operation, content, headers: () => headers })
  const deadlineMs = deadlineOf(headers['grpc-timeout'])
  if (exchange) watched.set(stream, { exchange, content, session, isGrpc, deadlineMs, answered: false })
}

/** gRPC answers 200, and gives its verdict in the trailers or, with no message, in the headers. */
function readGrpcStatus({ exchange }: Watched, metadata: IncomingHttpHeaders): void {
  const code = Number(metadata['grpc-status'])
  const details = String(metadata['grpc-message'] ?? '').replaceAll('%20', ' ')
  if (code === 0) exchange.complete()
  else if (code > 0) exchange.failAs(classifyError({ code, details, message: details, metadata }))
}

function onClosed(stream: ClientHttp2Stream, found: Watched): void {
  const { exchange, session, deadlineMs, answered } = found
  const { NGHTTP2_CANCEL } = http2.constants
  if (answered && !stream.rstCode) exchange.complete()
  else if (exchange.elapsedMs >= deadlineMs * 0.9) exchange.cancel('Deadline exceeded')
  else if (stream.rstCode === NGHTTP2_CANCEL && !session.destroyed && !session.closed) exchange.cancel(undefined)
  else exchange.fail(Object.assign(new Error('The stream closed before its response ended'), { code: 'ECONNRESET' }))
}

function onEvent(stream: ClientHttp2Stream, event: unknown, value: unknown): void {
  const found = watched.get(stream)
  if (!found) return
  const headers = value as IncomingHttpHeaders
  if (event === 'response') {
    found.answered = true
    found.exchange.respond(Number(headers[':status']), headers)
  }
  if (found.isGrpc && (event === 'response' || event === 'trailers')) readGrpcStatus(found, headers)
  else if (event === 'error') found.exchange.fail(value)
  else if (event === 'close' || (event === 'end' && found.answered && !stream.rstCode)) onClosed(stream, found)
}

function onWrite(stream: ClientHttp2Stream, chunk: unknown): void {
  watched.get(stream)?.content.add(chunk)
}

function onEnd(stream: ClientHttp2Stream, chunk: unknown): void {
  onWrite(stream, chunk)
  const found = watched.get(stream)
  if (found) found.content.complete = true
}

/** Watches `node:http2`. Its classes are not exported, so each is patched when its first instance appears. */
export function watchHttp2(): Undo {
  const undos: Undo[] = [syncBuiltinESMExports]
  const patched = new Set<object>()
  const once = (instance: object, patch: (prototype: object) => Undo[]): void => {
    const prototype = Object.getPrototypeOf(instance)
    if (!patched.has(prototype)) undos.push(...patch(prototype))
    patched.add(prototype)
  }
  const onStream = (stream: ClientHttp2Stream, session: ClientHttp2Session): void => {
    once(stream, (prototype) => [
      beforeMethod(prototype, 'emit', onEvent),
      beforeMethod(prototype, 'write', onWrite),
      beforeMethod(prototype, 'end', onEnd),
    ])
    watchStream(session, stream)
  }
  const onSession = (session: ClientHttp2Session, _module: unknown, authority: unknown): void => {
    const {
      protocol = 'https:',
      hostname,
      host,
      port,
    } = typeof authority === 'string' ? new URL(authority) : (authority as URL)
    origins.set(session, `${protocol}//${hostname || host || 'localhost'}${port ? `:${port}` : ''}`)
    once(session, (prototype) => [afterMethod(prototype, 'request', onStream)])
  }
  undos.push(afterMethod(http2, 'connect', onSession))
  syncBuiltinESMExports()
  return undoAll(undos)
}
