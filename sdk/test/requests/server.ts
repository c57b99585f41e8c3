import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { createServer as createHttp2Server, createSecureServer } from 'node:http2'
import { createServer as createHttpsServer } from 'node:https'
import type { AddressInfo, Socket } from 'node:net'
import { text } from 'node:stream/consumers'
import type { Certificate } from '../certificate.ts'

/** One body that every client takes for a good answer. */
const GOOD = JSON.stringify({
  ok: true,
  id: 'answer',
  name: 'answer',
  version: '1.0.0',
  'dist-tags': { latest: '1.0.0' },
  versions: { '1.0.0': { name: 'answer', version: '1.0.0', dist: {} } },
  created: 1,
  model: 'model',
  choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'hello' } }],
  usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
})
const BAD = JSON.stringify({ message: 'scripted', error: { type: 'server_error', message: 'scripted' } })
const SCRIPTS: Record<string, string[]> = {
  flaky: ['503', '503', '200'],
  down: ['503'],
  cut: ['cut', 'cut', '200'],
  reset: ['reset', 'reset', '200'],
  slow: ['hang', 'hang', '200'],
  moved: ['302'],
  unchanged: ['304'],
  elsewhere: ['301', '200'],
}
const CALL = new RegExp(`(${Object.keys(SCRIPTS).join('|')})-(\\d+)`)

/**
 * A loopback server whose log is the truth. A request names its script in its path or body, as `flaky-7`. Callers that
 * share a URL ask for their answers in `x-trace-answer` instead, which like any trace header makes no request different.
 */
export async function startServer(http2 = false, certificate?: Certificate) {
  const log: string[] = []
  const seen = new Map<string, number>()
  const sockets = new Set<Socket>()
  const listener = async (request: IncomingMessage, response: ServerResponse) => {
    const body = await text(request).catch(() => '')
    const [call = '', kind = '', number] = CALL.exec(`${request.url} ${body}`) ?? []
    const count = seen.get(call) ?? 0
    seen.set(call, count + 1)
    const answer = String(request.headers['x-trace-answer'] ?? SCRIPTS[kind]?.[count] ?? SCRIPTS[kind]?.at(-1) ?? 200)
    log.push(answer)
    response.setHeader('content-type', 'application/json')
    if (answer === 'hang') return
    if (answer === 'stream') return void response.writeHead(200).write('{')
    if (answer === 'reset')
      return void (http2 ? response.destroy(new Error('reset')) : request.socket.resetAndDestroy())
    if (answer === 'cut') return void response.writeHead(200).write('{', () => response.destroy(new Error('cut')))
    if (answer === '302') response.setHeader('location', `/things/flaky-${number}`)
    if (answer === '301') response.setHeader('x-amz-bucket-region', 'eu-west-1')
    if (answer === '503') response.setHeader('retry-after-ms', '20')
    if (request.url?.includes('cached')) response.setHeader('cache-control', 'max-age=600')
    response.statusCode = Number(answer)
    response.end(answer === '200' ? GOOD : Number(answer) >= 400 ? BAD : '')
  }
  const plain = () => (http2 ? createHttp2Server(listener as never) : createServer(listener))
  const secure = ({ key, cert }: Certificate) =>
    http2 ? createSecureServer({ key, cert }, listener as never) : createHttpsServer({ key, cert }, listener)
  const server = certificate ? secure(certificate) : plain()
  server.on('connection', (socket) => sockets.add(socket))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`
  const close = () => {
    server.close()
    for (const socket of sockets) socket.destroy()
  }
  return { host, url: `${certificate ? 'https' : 'http'}://${host}`, log, close }
}
