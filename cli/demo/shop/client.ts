import { once } from 'node:events'
import { Agent, type ClientRequestArgs, type IncomingMessage, request } from 'node:http'
import { connect, type Socket } from 'node:net'

const PORTS: Record<string, number> = JSON.parse(process.env.SHOP_PORTS ?? '{}')

/** Stands in for service discovery: a name such as `payments` leads to a port on loopback. */
class Discovery extends Agent {
  override createConnection({ host }: ClientRequestArgs): Socket {
    return connect(PORTS[host ?? ''] ?? 0, '127.0.0.1')
  }
}
const agent = new Discovery()

/** Sends one request, which forwards the customer's request ID. */
export async function send(method: string, url: string, requestId: string): Promise<IncomingMessage> {
  const headers = { 'x-request-id': requestId, 'user-agent': process.env.SHOP_SERVICE }
  const [response] = (await once(request(url, { method, headers, agent }).end(), 'response')) as [IncomingMessage]
  await once(response.resume(), 'end')
  return response
}

export async function sendOrThrow(method: string, url: string, requestId: string): Promise<void> {
  const { statusCode, statusMessage } = await send(method, url, requestId)
  if (statusCode !== 200) throw new Error(statusMessage)
}
