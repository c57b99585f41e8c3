import type { Agent, ClientRequest, IncomingMessage } from 'node:http'
import { isIP, type Socket } from 'node:net'
import { context, ROOT_CONTEXT } from '@opentelemetry/api'
import type { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { classifyError, classifyStatus } from '../classify/index.ts'
import { registry, SUPPRESS_TRACING } from '../recorder/otel.ts'
import { state } from '../recorder/state.ts'
import { bounded, MAX_NAME } from '../recorder/text.ts'
import { withEnvironment } from './environment.ts'
import { readableSpans } from './readable-span.ts'
import type { Batch, Reply, Transport } from './transport.ts'

type ExporterOptions = NonNullable<ConstructorParameters<typeof OTLPTraceExporter>[0]>

const CONNECT_TIMEOUT_MS = 750
const REQUEST_TIMEOUT_MS = 15_000
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/

const UNTRACED = ROOT_CONTEXT.setValue(SUPPRESS_TRACING, true)

/**
 * OTLP/JSON through OpenTelemetry's exporter. Left to itself, that would read the application's vendor keys from the
 * environment, hold a finished process while it retries, and hide the collector's answer.
 */
export class OtlpTransport implements Transport {
  readonly address: string
  private readonly url: URL
  private readonly token: string | undefined
  private exporter: Promise<OTLPTraceExporter> | undefined
  private agent: Agent | undefined
  private answer: { response: IncomingMessage; body: Buffer[] } | undefined

  constructor(url: URL, token: string | undefined) {
    this.url = url
    this.token = token
    this.address = url.origin + url.pathname
  }

  async prepare(): Promise<void> {
    // A failure to load is reported by `send`.
    await this.load().catch(() => {})
  }

  async send(batch: Batch): Promise<Reply> {
    try {
      const exporter = await this.load()
      this.answer = undefined
      const { error } = await new Promise<{ error?: Error }>((resolve) => {
        const send = (): void => exporter.export(readableSpans(batch), resolve)
        state.scopes.run(undefined, () => (registry()?.context ? context.with(UNTRACED, send) : send()))
      })
      return this.reply() ?? { message: classifyError(error).message }
    } catch (error) {
      return { message: classifyError(error).message }
    }
  }

  disconnect(): void {
    this.agent?.destroy()
  }

  private reply(): Reply | undefined {
    if (!this.answer) return undefined
    const { statusCode: status = 0, headers } = this.answer.response
    const { retryAfterMs } = classifyStatus(status, headers)
    return { status, retryAfterMs, message: explanationIn(status, Buffer.concat(this.answer.body).toString()) }
  }

  private load(): Promise<OTLPTraceExporter> {
    this.exporter ??= import('@opentelemetry/exporter-trace-otlp-http').then(({ OTLPTraceExporter }) => {
      const options: ExporterOptions = {
        url: this.url.href,
        headers: this.token ? { authorization: `Bearer ${this.token}` } : {},
        compression: (LOOPBACK.test(this.url.hostname) ? 'none' : 'gzip') as ExporterOptions['compression'],
        // No retry of the exporter's own fits in this. `adopt` gives each request its real timeout.
        timeoutMillis: 1,
        httpAgentOptions: () => this.createAgent(),
      }
      return withEnvironment({}, () => new OTLPTraceExporter(options))
    })
    return this.exporter
  }

  private createAgent(): Agent {
    const { Agent } = process.getBuiltinModule(this.url.protocol === 'https:' ? 'node:https' : 'node:http') as {
      Agent: typeof import('node:http').Agent
    }
    const agent = new Agent({ keepAlive: true }) as Agent & { addRequest(request: ClientRequest, to: unknown): void }
    const addRequest = agent.addRequest.bind(agent)
    agent.addRequest = (request, to) => {
      this.adopt(request)
      addRequest(request, to)
    }
    this.agent = agent
    return agent
  }

  private adopt(request: ClientRequest): void {
    request.setTimeout = () => request
    const timeout = setTimeout(() => request.destroy(new Error('no answer')), REQUEST_TIMEOUT_MS).unref()
    request.once('close', () => clearTimeout(timeout))
    request.once('socket', (socket) => {
      socket.unref()
      if (socket.connecting) limitConnecting(socket, isIP(this.url.hostname.replace(/[[\]]/g, '')) === 0)
    })
    request.once('response', (response) => {
      const body: Buffer[] = []
      this.answer = { response, body }
      response.on('data', (chunk: Buffer) => body.push(chunk))
    })
  }
}

/** Even an unreferenced socket holds the process while it connects, which to a host that is gone takes minutes. */
function limitConnecting(socket: Socket, afterLookup: boolean): void {
  // The immediate lets a connection that was made while the event loop was busy be noticed first.
  const expire = (): unknown => setImmediate(() => socket.connecting && socket.destroy(new Error('no connection')))
  const start = (): unknown => setTimeout(expire, CONNECT_TIMEOUT_MS).unref()
  if (afterLookup) socket.once('lookup', start)
  else start()
}

/** The text of an OTLP error or partial success. */
function explanationIn(status: number, body: string): string | undefined {
  try {
    const { message, detail, partialSuccess } = JSON.parse(body)
    const rejected = Number(partialSuccess?.rejectedSpans)
    const text =
      rejected > 0 ? `${rejected} spans: ${partialSuccess.errorMessage}` : status >= 300 && (message ?? detail)
    return text ? bounded(text, 2 * MAX_NAME) : undefined
  } catch {
    return undefined
  }
}
