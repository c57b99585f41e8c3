import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'

export const SECRET = `whsec_${Buffer.from('a secret for the tests alone').toString('base64')}`

export interface Received {
  path: string
  headers: Record<string, string>
  body: string
  // biome-ignore lint/suspicious/noExplicitAny: tests read bodies freely
  json: any
  status: number
  at: number
}

/** Stands in for every kind of channel, on loopback. `statuses` sets a path's answer; 0 is none at all. */
export async function startReceiver() {
  const requests: Received[] = []
  const statuses: Record<string, number> = {}
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => '{}')
    const path = request.url ?? ''
    const status = statuses[path] ?? 200
    const headers = request.headers as Record<string, string>
    requests.push({ path, headers, body, json: JSON.parse(body), status, at: Date.now() })
    if (status !== 0)
      response.writeHead(status, { location: '/elsewhere', ...(status === 429 && { 'retry-after': '2' }) }).end()
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    statuses,
    tried: (path: string) => requests.filter((request) => request.path === path),
    accepted: (path: string) => requests.filter((request) => request.path === path && request.status === 200),
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  }
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>

export const SOON = { timeout: 30_000, interval: 50 }
