import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'

/** Answers `/anything/<number>` with the result of `work`, until the process that started this one lets go or dies. */
export function serve(work: (number: string, requestId: string) => Promise<void>): void {
  if (!process.connected) process.exit()
  process.once('disconnect', () => process.exit())
  const server = createServer(({ url = '', headers }, response) => {
    work(url.slice(url.lastIndexOf('/') + 1), String(headers['x-request-id'])).then(
      () => response.end(),
      () => response.writeHead(502).end(),
    )
  })
  server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port))
}
