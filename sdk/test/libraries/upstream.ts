import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'

type Answer = number | 'reset' | 'hang' | 'cut'

/** What each kind of call is answered, request by request. The last answer repeats. */
const SCRIPTS: Record<string, Answer[]> = {
  ok: [200],
  flaky: [503, 503, 200],
  throttled: [429, 200],
  down: [500],
  reset: ['reset', 200],
  bad: [400],
  poll: [200],
  page: [200],
  moved: [302],
  slow: ['hang', 200],
  stuck: ['hang'],
  cut: ['cut', 200],
  cached: [200],
  unpaid: [429],
  unchanged: [304],
  elsewhere: [301, 200],
  capacity: [400, 200],
}
/** A call names itself in its path or body, as `flaky-7`. */
const CALL = new RegExp(`(${Object.keys(SCRIPTS).join('|')})-(\\d+)`)

export interface Logged {
  call: string
  answer: Answer
  method: string | undefined
  url: string | undefined
  headers: IncomingHttpHeaders
  body: string
}

/** A loopback server that every client library can talk to. Its log is the truth that recordings are held to. */
export async function startUpstream() {
  const log: Logged[] = []
  const requestsOf = (call: string) => log.filter((request) => request.call === call)
  const server = createServer(async (request, response) => {
    // stripe leaves a failed answer unread, and its connection would keep the program alive.
    if (request.headers['user-agent']?.startsWith('Stripe/')) response.setHeader('connection', 'close')
    const { method, url, headers } = request
    const body = await text(request).catch(() => '')
    const [call = '', kind = 'bad', number] = CALL.exec(`${url} ${body}`) ?? []
    const script = SCRIPTS[kind]
    const answer = script[Math.min(requestsOf(call).length, script.length - 1)]
    log.push({ call, answer, method, url, headers, body })
    if (answer === 'reset') return void request.socket.resetAndDestroy()
    if (answer === 'hang') return
    response.setHeader('content-type', 'application/json')
    if (answer === 'cut') {
      return void response.writeHead(200).write('{', () => request.socket.destroy())
    }
    if (answer === 302) response.setHeader('location', `/things/ok-${number}`)
    if (answer === 301) response.setHeader('x-amz-bucket-region', 'eu-west-1')
    if (kind === 'cached') response.setHeader('cache-control', 'max-age=600')
    if (kind === 'throttled' && answer === 429)
      response.setHeader('retry-after', '1').setHeader('stripe-should-retry', 'true')
    if (kind === 'page' && Number(number) % 3 < 2)
      response.setHeader('link', `<http://${headers.host}/page-${Number(number) + 1}>; rel="next"`)
    const __type = kind === 'capacity' ? 'ProvisionedThroughputExceededException' : 'ScriptedFailure'
    const type = kind === 'unpaid' ? 'insufficient_quota' : 'api_error'
    const failure = { __type, message: 'scripted', error: { type, message: 'scripted' } }
    const choices = [{ message: { role: 'assistant', content: call } }]
    response.statusCode = answer
    response.end(JSON.stringify(answer < 400 ? { id: call, Table: { TableName: call }, choices } : failure))
  })
  // Or a client on a busy machine would meet a connection that has just been closed, and retry.
  server.keepAliveTimeout = 600_000
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`
  const close = () => {
    server.closeAllConnections()
    server.close()
  }
  return { host, url: `http://${host}`, log, requestsOf, close }
}
