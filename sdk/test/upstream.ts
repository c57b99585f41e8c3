import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

export type Step =
  | number
  | 'reset'
  | 'hang'
  | { status: number; headers?: Record<string, string>; json?: unknown }
  | ((response: ServerResponse) => unknown)

/** Serves on loopback until the test ends. */
export async function serve(listener: RequestListener, port = 0) {
  const server = createServer(listener)
  await once(server.listen(port, '127.0.0.1'), 'listening')
  const close = () => {
    server.closeAllConnections()
    return new Promise<void>((resolve) => server.close(() => resolve()))
  }
  onTestFinished(close)
  const { port: bound } = server.address() as AddressInfo
  return { url: `http://127.0.0.1:${bound}`, port: bound, close }
}

/** Reads each request in full, then answers with the next step. The last step repeats. */
export async function startUpstream(steps: Step[], port = 0) {
  const requests: { method?: string; url?: string; headers: IncomingHttpHeaders; body: string; at: number }[] = []
  const server = await serve(async (request, response) => {
    const { method, url, headers } = request
    const body = (await buffer(request).catch(() => '')).toString()
    const step = steps[requests.length] ?? steps.at(-1) ?? 200
    requests.push({ method, url, headers, body, at: Date.now() })
    if (step === 'reset') request.socket.resetAndDestroy()
    else if (typeof step === 'function') step(response)
    else if (typeof step === 'number') response.writeHead(step).end(`answer ${requests.length}`)
    else if (step !== 'hang') {
      response.writeHead(step.status, { 'content-type': 'application/json', ...step.headers })
      response.end(JSON.stringify(step.json ?? {}))
    }
  }, port)
  return { ...server, requests }
}

/** An address that was ours a moment ago, and now refuses connections. */
export async function closedPort() {
  const server = await serve(() => {})
  await server.close()
  return server
}

export const httpError = (status: number, headers: Record<string, string> = {}) =>
  Object.assign(new Error(`HTTP ${status}`), { status, headers })

export const QUICK = { baseDelayMs: 1, throttleBaseDelayMs: 1 }
