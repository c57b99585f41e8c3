import { once } from 'node:events'
import { createServer, type IncomingMessage, request as send } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import type { ClickHouseNode } from './node.ts'

/** What goes wrong with one statement: the connection drops before or after it runs, or ClickHouse refuses it. */
export type Fault = 'away' | 'lost acknowledgement' | keyof typeof REFUSALS

const REFUSALS = {
  'full disk': 'Code: 243. DB::Exception: Cannot reserve 1.00 MiB, not enough space. (NOT_ENOUGH_SPACE)',
  'lagging replica': "Code: 289. DB::Exception: Replica doesn't have the part. (REPLICA_IS_NOT_IN_QUORUM)",
  'absent node': 'Code: 159. DB::Exception: Distributed DDL task is not finished on 1 host. (TIMEOUT_EXCEEDED)',
}

export interface FaultProxy {
  port: number
  fault: (statement: string, settings: URLSearchParams) => Fault | undefined
  close(): void
}

const ON_CLUSTER = / ON CLUSTER '\w+'/

/**
 * Passes requests to the first node, with the faults that a test asks for. It also stands in for Keeper, which these
 * nodes cannot use: a statement ON CLUSTER goes to each node, with plain engines for the Replicated ones.
 */
export async function startProxy(nodes: ClickHouseNode[], tls?: { key: Buffer; cert: Buffer }): Promise<FaultProxy> {
  const server = tls ? createTlsServer(tls) : createServer()
  server.keepAliveTimeout = 60_000
  server.on('request', async (request: IncomingMessage, response) => {
    try {
      const settings = new URL(request.url ?? '', 'http://proxy').searchParams
      const body = Buffer.concat(await request.toArray())
      const statement = (settings.get('query') ?? body.toString()).trim()
      const isForAll =
        /^(CREATE|ALTER|DROP|RENAME|EXCHANGE|TRUNCATE|OPTIMIZE) /.test(statement) && ON_CLUSTER.test(statement)
      const waitsForAll = isForAll && !settings.get('distributed_ddl_output_mode')?.endsWith('only_active')
      const fault = waitsForAll && nodes.some(({ isUp }) => !isUp) ? 'absent node' : proxy.fault(statement, settings)
      if (fault === 'away') return void request.socket.destroy()
      if (fault && fault !== 'lost acknowledgement') return void response.writeHead(500).end(REFUSALS[fault])

      const answers = await Promise.all(
        isForAll
          ? nodes.filter(({ isUp }) => isUp).map((node) => forward(request, node, Buffer.from(forOneNode(statement))))
          : [forward(request, nodes[0] as ClickHouseNode, body)],
      )
      const [answer, text] = answers.find(([{ statusCode }]) => statusCode !== 200) ?? (answers[0] as Answer)
      if (fault) request.socket.destroy()
      else response.writeHead(answer.statusCode as number, answer.headers).end(text)
    } catch {
      request.socket.destroy()
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const proxy: FaultProxy = {
    port: (server.address() as AddressInfo).port,
    fault: () => undefined,
    close: () => server.close().closeAllConnections(),
  }
  return proxy
}

function forOneNode(statement: string): string {
  return statement.replace(ON_CLUSTER, '').replace(/Replicated(\w+)\('[^']*', '\{replica\}'(?:, )?/, '$1(')
}

type Answer = [IncomingMessage, Buffer]

async function forward(request: IncomingMessage, node: ClickHouseNode, body: Buffer): Promise<Answer> {
  const { 'content-length': _length, 'transfer-encoding': _encoding, ...headers } = request.headers
  const outgoing = send({ host: '127.0.0.1', port: node.httpPort, path: request.url, method: request.method, headers })
  const [answer] = (await once(outgoing.end(body), 'response')) as [IncomingMessage]
  return [answer, Buffer.concat(await answer.toArray())]
}
