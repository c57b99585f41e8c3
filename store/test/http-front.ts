import { once } from 'node:events'
import { createServer, type IncomingMessage } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { openEmbedded } from '../connection/embedded.ts'
import type { Connection } from '../connection/engine.ts'

/** What goes wrong with one statement: the connection drops before or after it runs, or the disk is full. */
export type Fault = 'away' | 'lost acknowledgement' | 'full disk'

export interface HttpFront {
  url: string
  fault: (statement: string) => Fault | undefined
  close(): Promise<void>
}

export const FRONT_PASSWORD = 'p@ss/w0rd-of-the-front'
const NOT_SETTINGS = new Set([
  'query',
  'query_id',
  'default_format',
  'database',
  'wait_end_of_query',
  'send_progress_in_http_headers',
  'http_headers_progress_interval_ms',
])
const AUTHORIZATION = `Basic ${Buffer.from(`tester:${FRONT_PASSWORD}`).toString('base64')}`

/** As much of ClickHouse's HTTP interface as @clickhouse/client uses, on the embedded engine. */
export async function startHttpFront(dataDir: string, tls?: { key: Buffer; cert: Buffer }): Promise<HttpFront> {
  const engine = await openEmbedded(dataDir, 4 * 2 ** 30)
  // Settings stick to an embedded connection, so each set of them has its own.
  const idle = new Map<string, Connection[]>()

  async function run(
    request: IncomingMessage,
    parameters: URLSearchParams,
    statement: string,
    data: Buffer,
  ): Promise<Buffer> {
    const { authorization, 'x-clickhouse-key': key } = request.headers
    if (authorization !== AUTHORIZATION && key !== FRONT_PASSWORD) {
      throw new Error('Code: 516. DB::Exception: tester: Authentication failed. (AUTHENTICATION_FAILED)')
    }
    const settings = {
      max_threads: 2,
      ...Object.fromEntries([...parameters].filter(([name]) => !NOT_SETTINGS.has(name))),
    }
    const database = parameters.get('database') ?? 'default'
    const kind = JSON.stringify([database, settings])
    const pool = idle.get(kind) ?? []
    idle.set(kind, pool)
    let connection = pool.pop()
    if (!connection) {
      connection = await engine.connect(settings)
      await connection.client.command({ query: `USE \`${database}\`` })
    }
    try {
      const target = /^INSERT INTO (.*) FORMAT Native$/.exec(statement)?.[1]
      if (target) return await connection.insertNative(target, [data]).then(() => Buffer.alloc(0))
      const { stream } = await connection.client.exec({
        query: `${statement}\n${data}`,
        clickhouse_settings: { default_format: (parameters.get('default_format') ?? 'TabSeparated') as 'TabSeparated' },
      })
      return Buffer.concat(await stream.toArray())
    } catch (error) {
      await connection.reset()
      throw error
    } finally {
      pool.push(connection)
    }
  }

  const server = tls ? createTlsServer(tls) : createServer()
  server.on('request', async (request: IncomingMessage, response) => {
    try {
      const parameters = new URL(request.url ?? '', 'http://front').searchParams
      const body = Buffer.concat(await request.toArray())
      const inUrl = parameters.get('query')
      const statement = (inUrl ?? body.toString()).trim()
      const fault = front.fault(statement)
      if (fault === 'away') return void request.socket.destroy()
      if (fault === 'full disk')
        throw new Error('Code: 243. DB::Exception: Cannot reserve 1.00 MiB, not enough space. (NOT_ENOUGH_SPACE)')
      const answer = await run(request, parameters, statement, inUrl ? body : Buffer.alloc(0))
      if (fault === 'lost acknowledgement') request.socket.destroy()
      else response.end(answer)
    } catch (error) {
      const { cause, message } = error as Error
      response.writeHead(500).end((cause as Error | undefined)?.message ?? message)
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  const { port } = server.address() as AddressInfo
  const front: HttpFront = {
    url: `http${tls ? 's' : ''}://tester:${encodeURIComponent(FRONT_PASSWORD)}@127.0.0.1:${port}/served`,
    fault: () => undefined,
    async close() {
      server.close().closeAllConnections()
      await engine.close()
    },
  }
  return front
}
