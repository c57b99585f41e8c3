import { chromiumPath, launchChromium, loaded } from '../../dashboards/test/browser.ts'
import { type Client, spawnRetrylens } from '../../test/service.ts'
import { timed } from './measure.ts'

export type Named = [name: string, milliseconds: number]

export async function fetched(url: string, body?: object): Promise<void> {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
  const answer = await fetch(url, post)
  const text = await answer.text()
  if (!answer.ok) throw new Error(`${url} answered ${answer.status}: ${text}`)
}

/** Work that runs a command against the service. */
export function command(url: string, ...args: string[]): () => Promise<void> {
  return async () => {
    const { exited, output } = spawnRetrylens(args, { RETRYLENS_ENDPOINT: url })
    if ((await exited) !== 0) throw new Error(output())
  }
}

/** The incident of the last day, if there is one. */
export async function timeIncident({ url, get }: Client, runs: number): Promise<Named[]> {
  const id = (await get('/api/v1/incidents?from=now-1d')).incidents[0]?.id
  if (!id) return []
  const paths = [`incidents/${id}`, `incidents/${id}/report.md`]
  const times = [...(await timeEndpoints(url, paths, runs)), ...(await timePages(url, [`/incidents/${id}`], runs))]
  return times.map(([name, ms]) => [name.replace(id, '{id}'), ms])
}

export async function timeEach(runs: number, work: [name: string, work: () => Promise<unknown>][]): Promise<Named[]> {
  const times: Named[] = []
  for (const [name, once] of work) times.push([name, await timed(runs, once)])
  return times
}

export function timeEndpoints(url: string, paths: string[], runs: number): Promise<Named[]> {
  return timeEach(
    runs,
    paths.map((path) => [`GET ${path}`, () => fetched(`${url}/api/v1/${path}`)]),
  )
}

export async function timePages(url: string, paths: string[], runs: number): Promise<Named[]> {
  if (!chromiumPath) return []
  const browser = await launchChromium()
  const page = await browser.newPage()
  return timeEach(
    runs,
    paths.map((path) => [`page ${path}`, () => page.goto(url + path).then(() => loaded(page))]),
  ).finally(() => browser.close())
}
