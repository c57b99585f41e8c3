import type { Agent, ClientRequest } from 'node:http'
import type { Socket } from 'node:net'
import type { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto'
import { classifyError, classifyStatus } from '../classify/index.ts'
import { real } from '../real.ts'
import { withEnvironment } from './environment.ts'
import { readableSpans } from './readable-span.ts'
import { type Batch, type Collector, isLoopback, type Listener, type Reply, type Transport } from './transport.ts'

type ExporterOptions = NonNullable<ConstructorParameters<typeof OTLPTraceExporter>[0]>

const CONNECT_TIMEOUT_MS = 750
const REQUEST_TIMEOUT_MS = 15_000

/** OTLP/protobuf through OpenTelemetry's exporter, on the thread that calls it. */
export class OtlpTransport implements Transport {
  readonly canBlock = false
  private readonly agents = new Map<string, Agent>()

  prepare(): void {}

  send(collector: Collector, batch: Batch, listener: Listener): void {
    void this.post(collector, batch, listener)
      .catch((error) => ({ message: classifyError(error).message }))
      .then((reply) => listener.onReply(reply))
  }

  block(): boolean {
    return false
  }

  close(): void {
    for (const agent of this.agents.values()) agent.destroy()
  }

  /** An exporter tells only whether it succeeded, so each request has its own, whose agent shows us the answer. */
  private async post({ url, token }: Collector, batch: Batch, listener: Listener): Promise<Reply> {
    const { OTLPTraceExporter, explanationIn } = await import('./protobuf.ts')
    let reply: (() => Reply) | undefined
    let hasEnded = false
    const onRequest = (request: ClientRequest): void => {
      limit(request)
      reportProgress(request, () => !hasEnded && listener.onProgress())
      request.once('response', (response) => {
        const { statusCode: status = 0, headers } = response
        const { retryAfterMs } = classifyStatus(status, headers)
        const body: Buffer[] = []
        response.on('data', (chunk: Buffer) => body.push(chunk))
        reply = () => ({
          status,
          retryAfterMs,
          message: explanationIn(status, headers['content-type'], Buffer.concat(body)),
        })
      })
    }
    const options: ExporterOptions = {
      url,
      // The time lets the service tell a wrong clock from a backlog.
      headers: { 'x-retrylens-sent-at': String(real.dateNow()), ...(token && { authorization: `Bearer ${token}` }) },
      compression: (isLoopback(url) ? 'none' : 'gzip') as ExporterOptions['compression'],
      // None of the exporter's own retries fits in this: they drop a batch in the end. `limit` sets the real timeout.
      timeoutMillis: 1,
      httpAgentOptions: (protocol) => reporting(this.agentFor(protocol), onRequest),
    }
    // It would add the headers of OTEL_EXPORTER_OTLP_HEADERS, which are the keys of the application's vendor.
    const exporter = withEnvironment({}, () => new OTLPTraceExporter(options))
    const { error } = await new Promise<{ error?: Error }>((resolve) => exporter.export(readableSpans(batch), resolve))
    hasEnded = true
    return reply?.() ?? { message: classifyError(error).message }
  }

  private agentFor(protocol: string): Agent {
    const { Agent } = process.getBuiltinModule(protocol === 'https:' ? 'https' : 'http') as typeof import('node:http')
    const agent = this.agents.get(protocol) ?? new Agent({ keepAlive: true })
    this.agents.set(protocol, agent)
    return agent
  }
}

/** A view of `agent`, with the same connections, that reports each request. */
function reporting(agent: Agent, onRequest: (request: ClientRequest) => void): Agent {
  const addRequest = (request: ClientRequest, options: unknown): void => {
    onRequest(request)
    Reflect.get(agent, 'addRequest').call(agent, request, options)
  }
  return Object.assign(Object.create(agent), { addRequest })
}

function reportProgress(request: ClientRequest, onProgress: () => void): void {
  onProgress()
  request.once('socket', (socket) => socket.connecting && socket.once('connect', onProgress))
  request.once('finish', onProgress)
}

function limit(request: ClientRequest): void {
  request.setTimeout = () => request
  const timeout = real.setTimeout(() => request.destroy(new Error('no answer')), REQUEST_TIMEOUT_MS).unref()
  request.once('close', () => real.clearTimeout(timeout))
  request.once('socket', (socket) => {
    socket.unref()
    if (socket.connecting) limitConnecting(socket, !/^[\d.]+$|:/.test(request.host))
  })
}

/** Connecting to a host that is gone takes minutes. */
function limitConnecting(socket: Socket, afterLookup: boolean): void {
  // The immediate lets a connection that was made while the event loop was busy be noticed first.
  const expire = (): unknown => real.setImmediate(() => socket.connecting && socket.destroy(new Error('no connection')))
  const start = (): unknown => real.setTimeout(expire, CONNECT_TIMEOUT_MS).unref()
  if (afterLookup) socket.once('lookup', start)
  else start()
}
