import { join } from 'node:path'
import { CHECKOUT, projectForTest, serveForTest, sinkForTest } from '../../program.ts'

export const ECOSYSTEM = join(CHECKOUT, 'sdk/test/ecosystem')
export const installed = (name: string) => join(ECOSYSTEM, 'node_modules', name)

export const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736'
export const TRACEPARENT = `00-${TRACE_ID}-00f067aa0ba902b7-01`

/** A hand-written loop, which nothing but the watching of requests can see. */
export const LOOP = `
  async function charge(path = '/charge') {
    for (let tries = 0; tries < 3; tries++) {
      const response = await fetch(process.env.UPSTREAM + path)
      await response.text()
      if (response.ok) return
      await new Promise((resolve) => setTimeout(resolve, 10))
    }
  }
`
export const ONE_RECOVERED_CALL = { calls: 1, attempts: 3, recovered: 1, failed: 0 }

/** A sink, and an upstream that answers 503, 503, 200 on each path. */
export async function startServers() {
  const sink = await sinkForTest()
  const requests = new Map<unknown, number>()
  const UPSTREAM = await serveForTest(({ url }, response) => {
    requests.set(url, (requests.get(url) ?? 0) + 1)
    response.writeHead(Number(requests.get(url)) % 3 === 0 ? 200 : 503).end()
  })
  return { sink, env: { UPSTREAM, RETRYLENS_ENDPOINT: sink.endpoint } }
}

/** A project called `shop`, with these files and these of the ecosystem's packages. */
export function shopWith(files: Record<string, string>, ...packages: string[]) {
  const links = Object.fromEntries(packages.map((name) => [name, installed(name)]))
  return projectForTest({ 'package.json': '{ "name": "shop" }', ...files }, links)
}
