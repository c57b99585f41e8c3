import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { EventEmitter } from 'node:events'
import { coverage } from '../coverage.ts'
import { state } from '../recorder/state.ts'
import type { Scope } from '../recorder/types.ts'
import { watchesRequests } from '../settings.ts'
import { shared } from '../shared.ts'
import { correlationIdIn, datadogSpan, type Headers, type TraceParent, traceParentIn } from './ids.ts'

/** An inbound request's place in a trace. dd-trace is asked at each call, since it starts its span after we have run. */
class InboundRequest {
  private readonly caller: TraceParent | undefined

  constructor(headers: Headers) {
    this.caller = traceParentIn(headers)
  }

  get traceId(): string | undefined {
    return (datadogSpan() ?? this.caller)?.traceId
  }

  get parentSpanId(): string | undefined {
    return (datadogSpan() ?? this.caller)?.spanId
  }
}

function newScope(headers: Headers): Scope {
  return { correlationId: correlationIdIn(headers), attempt: undefined, inbound: new InboundRequest(headers) }
}

type Emit = (this: EventEmitter, event: string, ...values: unknown[]) => boolean
type Request = EventEmitter & { headers: Headers }

const inbound = shared('inbound', () => ({ isWatched: false, servers: new WeakSet<object>() }))

/** Gives one object an `emit` of its own. `next` is what it had, or whatever its class has by the time of the event. */
function wrapEmit(emitter: EventEmitter, wrapper: (next: Emit, event: Parameters<Emit>) => boolean): void {
  const own = Object.hasOwn(emitter, 'emit') ? emitter.emit : undefined
  const emit: Emit = (...event) => wrapper(own ?? Object.getPrototypeOf(emitter).emit, event)
  Reflect.defineProperty(emitter, 'emit', { value: emit, writable: true, configurable: true })
}

function runIn(scope: Scope, emit: Emit, emitter: EventEmitter, event: unknown[]): boolean {
  return state.scopes.run(scope, Reflect.apply, emit, emitter, event)
}

/** The scope for a server's event, if that begins a request. HTTP/2 emits `request` from within `stream`. */
function scopeOf(event: string, request: Request, second: unknown): Scope | undefined {
  const isStream = event === 'stream'
  if (!isStream && event !== 'request' && event !== 'checkContinue' && event !== 'upgrade') return undefined
  const headers = isStream ? (second as Headers) : request?.headers
  if (!headers || !inbound.isWatched || !watchesRequests()) return undefined
  const isWithinStream = !isStream && ':method' in headers
  const scope = (isWithinStream && state.scopes.getStore()) || newScope(headers)
  if (!isWithinStream) coverage.servedHosts.note((headers.host ?? headers[':authority'])?.toString())
  // A body's events come from the connection, which knows nothing of this request.
  const mayHaveBody = isStream || isWithinStream || headers['content-length'] || headers['transfer-encoding']
  if (mayHaveBody) wrapEmit(request, (next, bodyEvent) => runIn(scope, next, request, bodyEvent))
  return scope
}

/** A scope lasts for one event and what that starts, so the connection never carries it to its next request. */
function watchServer(server: EventEmitter): void {
  if (inbound.servers.has(server) || !watchesRequests()) return
  inbound.servers.add(server)
  wrapEmit(server, (next, event) => {
    const scope = scopeOf(event[0], event[1] as Request, event[2])
    return scope ? runIn(scope, next, server, event) : Reflect.apply(next, server, event)
  })
}

/** Node announces both before the server emits anything of a request. They load no module and patch no class. */
const LISTENERS = Object.entries({
  'http.server.request.start': ({ server }: { server: EventEmitter }) => watchServer(server),
  'net.server.socket': ({ socket: { server } }: { socket: { server?: EventEmitter } }) => {
    const speaksHttp = server && ('updateSettings' in server || 'requestTimeout' in server)
    if (speaksHttp) watchServer(server)
  },
}) as [string, (message: unknown) => void][]

/** Files the calls made for an inbound request under that request's IDs. Returns how to stop. */
export function watchInbound(): () => void {
  inbound.isWatched = true
  for (const [channel, listener] of LISTENERS) subscribe(channel, listener)
  return () => {
    inbound.isWatched = false
    for (const [channel, listener] of LISTENERS) unsubscribe(channel, listener)
  }
}
