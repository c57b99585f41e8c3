import { once } from 'node:events'
import { createServer } from 'node:http'

/** Stops a client that would never stop. */
export const RUNAWAY = 14
export const RETRY_AFTER_MS = 45_000

/** Answers each request as `answers` says, repeating the last one, and counts them. */
export async function startUpstream() {
  const upstream = { url: '', requests: 0, answers: [] as string[], close: () => server.close().closeAllConnections() }
  const server = createServer((request, response) => {
    const { answers } = upstream
    const answer = upstream.requests >= RUNAWAY ? '200' : (answers[upstream.requests] ?? answers.at(-1))
    upstream.requests++
    request.resume().on('end', () => {
      if (answer === 'reset') return void request.socket.destroy()
      const hint = answer === '429' && { 'retry-after': RETRY_AFTER_MS / 1000 }
      response.writeHead(Number(answer), { 'content-type': 'application/json', connection: 'close', ...hint })
      response.end(answer === '200' ? '{}' : '{"error":{"type":"api_error"}}')
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  upstream.url = `http://127.0.0.1:${server.address().port}`
  return upstream
}
