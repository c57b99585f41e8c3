import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { serveForTest } from './program.ts'

export type Step =
  | number
  | 'reset'
  | 'hang'
  | { status: number; headers?: Record<string, string>; json?: unknown }
  | ((response: ServerResponse) => unknown)

/** Reads each request in full, then answers with the next step. The last step repeats. */
export async function startUpstream(steps: Step[]) {
  const requests: { method?: string; url?: string; headers: IncomingHttpHeaders; body: string; at: number }[] = []
  const address = await serveForTest(async (request, response) => {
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
  })
  return { url: address, requests }
}

export const httpError = (status: number, headers: Record<string, string> = {}) =>
  Object.assign(new Error(`HTTP ${status}`), { status, headers })

export const QUICK = { baseDelayMs: 1, throttleBaseDelayMs: 1 }
