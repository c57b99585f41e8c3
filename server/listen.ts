import { once } from 'node:events'
import { createServer, type RequestListener, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { SetupError } from './setup-error.ts'

const DRAIN_MS = 10_000

export interface Listener {
  url: string
  /** Until this is called, requests are told to come back. */
  serve(handler: RequestListener): void
  /** Stops accepting, and waits for the requests in progress. */
  close(): Promise<void>
}

/** Takes the port before the store opens, so that a second copy fails at once and senders get a 503 meanwhile. */
export async function listen(port: number, host: string): Promise<Listener> {
  let handler: RequestListener = (_, response) => response.writeHead(503, { 'retry-after': '1' }).end()
  const server = createServer(
    // Idle connections outlast the 60 seconds for which load balancers commonly keep theirs.
    { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 1000, keepAliveTimeout: 75_000 },
    (request, response) => handler(request, response),
  )
  server.maxConnections = 10_000
  try {
    await once(server.listen(port, host), 'listening')
  } catch (error) {
    throw explain(error as NodeJS.ErrnoException, port, host)
  }
  const name = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}`,
    serve(next) {
      handler = next
    },
    async close() {
      const serving = handler
      // A busy keep-alive connection would otherwise never end.
      handler = (request, response) => serving(request, response.setHeader('connection', 'close'))
      await drain(server)
    },
  }
}

async function drain(server: Server): Promise<void> {
  const sweep = setInterval(() => server.closeIdleConnections(), 50)
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS)
  await once(server.close(), 'close')
  clearInterval(sweep)
  clearTimeout(deadline)
}

function explain({ code }: NodeJS.ErrnoException, port: number, host: string): SetupError {
  if (code === 'EADDRINUSE') {
    return new SetupError(
      `Port ${port} is already in use, perhaps by another Retrylens or an OpenTelemetry Collector; stop that, or choose another with --port.`,
    )
  }
  if (code === 'EACCES') return new SetupError(`This user may not listen on port ${port}; choose another with --port.`)
  return new SetupError(`${host} is not an address of this machine (${code}); choose another with --host.`)
}
