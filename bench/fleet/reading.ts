import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import type { Client } from '../../test/service.ts'
import { command, fetched, type Named, timeEach, timeEndpoints, timeIncident, timePages } from '../load/interfaces.ts'
import { elapsed } from '../load/measure.ts'

const ONE_SERIES = 'service=service-1&dependency=service-2&operation=GET /v1/resource-1/{id}'
const RELEASE = { service: 'service-1', baseline: '1.0.0', candidate: '1.1.0' }

/** The median time of each feature through each interface. Without a range, a request covers its default one. */
export async function timeFeatures(service: Client, runs: number): Promise<Named[]> {
  const { url } = service
  const id: string = (await service.get('/api/v1/sequences?limit=1')).sequences[0].correlationId
  const release = new URLSearchParams(RELEASE)
  const endpoints = [
    'rates?from=now-30d&groupBy=team',
    'rates?from=now-30d&groupBy=service',
    'rates?service=service-1&groupBy=version',
    ...['map', 'map?from=now-30d', `compare?${release}`, 'sequences', `sequences?correlationId=${id}`],
    ...['findings', 'breakdown', `policy?${ONE_SERIES}`, 'coverage', 'status'],
  ]
  const pages = [
    ...['/', '/map', '/map?from=now-30d', `/series?${ONE_SERIES}`, `/series?from=now-30d&${ONE_SERIES}`],
    ...[`/compare?${release}`, '/sequences', `/sequences?id=${id}`, '/timeline', '/timeline?from=now-24h', '/findings'],
    ...['/incidents', '/alerts', '/status'],
  ]
  const flags = Object.entries(RELEASE).flatMap(([name, value]) => [`--${name}`, value])
  const times = [
    ...(await timeEndpoints(url, endpoints, runs)),
    ...(await timeEach(runs, [
      ['retrylens rates', command(url, 'rates')],
      ['retrylens sequence', command(url, 'sequence', id)],
      ['retrylens findings', command(url, 'findings')],
      ['retrylens compare', command(url, 'compare', ...flags)],
    ])),
    ...(await timeTools(url, runs, id)),
    ...(await timePages(url, pages, runs)),
    ...(await timeIncident(service, runs)),
  ]
  const short = (name: string): string =>
    name.replace(ONE_SERIES, '(one series)').replace(`${release}`, '(one release)').replace(id, '{id}')
  return times.map(([name, ms]) => [short(name), ms])
}

async function timeTools(url: string, runs: number, correlationId: string): Promise<Named[]> {
  const client = new McpClient({ name: 'bench', version: '1' })
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url)))
  const calls: Record<string, Record<string, string>> = {
    get_rates: { groupBy: 'service,dependency' },
    get_sequences: { correlationId },
    get_map: {},
    list_findings: {},
  }
  const call = (name: string) => async (): Promise<void> => {
    const answer = await client.callTool({ name, arguments: calls[name] ?? {} })
    if (answer.isError) throw new Error(JSON.stringify(answer.content))
  }
  const work = Object.keys(calls).map((name): [string, () => Promise<void>] => [`MCP ${name}`, call(name)])
  return timeEach(runs, work).finally(() => client.close())
}

/** The longest that a trivial request waits during a scrape, which bounds the main thread's longest turn. */
export async function longestWaitInScrape(url: string): Promise<number> {
  let isScraping = true
  const scrape = fetch(`${url}/metrics`)
    .then((answer) => answer.body?.pipeTo(new WritableStream()))
    .finally(() => (isScraping = false))
  let longest = 0
  while (isScraping) longest = Math.max(longest, await elapsed(() => fetched(`${url}/healthz`)))
  await scrape
  return longest
}
