import { createServer } from 'node:http'
import { answerOf, type Health } from './answers.ts'
import { listenOnLoopback } from './listen.ts'
import { SeededRandom } from './random.ts'

/** One line of the upstream's own log, which owes nothing to the SDK. */
export interface LoggedRequest {
  service: string
  dependency: string
  requestId: string
  status: number
}

export interface Upstream {
  port: number
  payments: Health
  close(): void
}

/** Stands for all that the shop depends on. The Host header names the dependency. */
export async function startUpstream(log?: (request: LoggedRequest) => void): Promise<Upstream> {
  const random = new SeededRandom()
  const server = createServer(({ headers }, response) => {
    const dependency = String(headers.host)
    const { status, latencyMs, retryAfterSeconds } = answerOf(dependency, upstream.payments, random)
    log?.({ service: String(headers['user-agent']), dependency, requestId: String(headers['x-request-id']), status })
    if (retryAfterSeconds) response.setHeader('retry-after', retryAfterSeconds)
    setTimeout(() => response.writeHead(status).end(), latencyMs)
  })
  const upstream: Upstream = {
    port: Number(new URL(await listenOnLoopback(server)).port),
    payments: 'healthy',
    close: () => server.close().closeAllConnections(),
  }
  return upstream
}
