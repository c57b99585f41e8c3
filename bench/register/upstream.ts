import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { fileURLToPath } from 'node:url'

export const REGISTER = ['--require', '@retrylens/sdk/register']
const ANSWER = JSON.stringify({ id: 'ok', Table: { TableName: 'ok' } })

export interface Upstream {
  url: string
  /** How to start a process that talks to this server and to no other. */
  childOptions: { cwd: string; env: Record<string, string> }
  /** How many exports have come from each side. */
  exports: { ours: number; theirs: number }
  close(): void
}

/** A loopback server that is both what the clients call and the collector. */
export async function startUpstream(): Promise<Upstream> {
  const exports = { ours: 0, theirs: 0 }
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    const isExport = request.url === '/v1/traces'
    if (isExport) exports[request.headers['x-retrylens-sent-at'] ? 'ours' : 'theirs']++
    const body = isExport ? '{}' : ANSWER
    request.resume().on('end', () => response.setHeader('content-type', 'application/json').end(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const env = {
    RETRYLENS_ENDPOINT: url,
    OTEL_TRACES_SAMPLER: 'always_off',
    AWS_EC2_METADATA_DISABLED: 'true',
    METADATA_SERVER_DETECTION: 'none',
  }
  const cwd = fileURLToPath(new URL('.', import.meta.url))
  return { url, childOptions: { cwd, env }, exports, close: () => void server.close() }
}
