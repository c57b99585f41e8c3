import { chromiumPath, launchChromium, loaded } from '../../dashboards/test/browser.ts'
import { spawnRetrylens } from '../../test/service.ts'
import { timed } from '../load/measure.ts'
import type { MeasuredService } from '../load/service.ts'

const DAY = 'from=now-1d'
const ONE_SERIES = 'service=service-3&dependency=dependency-10.internal'
export const RATES_BY_SERVICE = `/api/v1/rates?${DAY}&groupBy=service`
export const lookupPath = (id: string | undefined): string => `/api/v1/sequences?correlationId=${id}`

export type Named = [name: string, milliseconds: number]

export async function fetched(url: string, body?: object): Promise<void> {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
  const answer = await fetch(url, post)
  const text = await answer.text()
  if (!answer.ok) throw new Error(`${url} answered ${answer.status}: ${text}`)
}

/** The median time of every other way to read, each over the whole day. */
export async function timeReading({ url }: MeasuredService, id: string, runs: number): Promise<Named[]> {
  const endpoints = [
    `rates?${DAY}&step=auto`,
    `rates?${DAY}&groupBy=environment,service,dependency,operation`,
    `rates?${DAY}&step=auto&${ONE_SERIES}`,
    `sequences?${DAY}`,
    `sequences?${DAY}&outcome=gave_up&order=newest&${ONE_SERIES}`,
    ...['breakdown', 'timeline', 'findings', 'alerts', 'incidents'].map((name) => `${name}?${DAY}`),
    `policy?${DAY}&${ONE_SERIES}`,
    'status',
  ]
  const pages = [
    `/?${DAY}`,
    `/series?${DAY}&${ONE_SERIES}`,
    `/sequences?${DAY}`,
    `/sequences?id=${id}`,
    `/timeline?${DAY}`,
    `/findings?${DAY}`,
    '/incidents',
    '/alerts',
  ]
  const rule = { signal: 'retry_rate', threshold: 0.3, window: '5m' }
  const command =
    (...args: string[]) =>
    async (): Promise<void> => {
      const { exited, output } = spawnRetrylens(args, { RETRYLENS_ENDPOINT: url })
      if ((await exited) !== 0) throw new Error(output())
    }
  const times = [
    ...(await timeEndpoints(url, endpoints, runs)),
    ...(await timeEach(runs, [
      ['GET /metrics', () => fetched(`${url}/metrics`)],
      ['POST rules/backtest', () => fetched(`${url}/api/v1/rules/backtest`, { rule })],
      ['retrylens rates', command('rates', '--from', 'now-1d')],
      ['retrylens sequence', command('sequence', id)],
      ['retrylens findings', command('findings', '--from', 'now-1d')],
    ])),
    ...(await timePages(url, pages, runs)),
  ]
  const short = (name: string): string => name.replace(`${DAY}&`, '').replace(`?${DAY}`, '')
  return times.map(([name, ms]) => [short(name).replace(ONE_SERIES, '(one series)').replace(id, '{id}'), ms])
}

/** The incident that the live traffic raised, if it lasted long enough to raise one. */
export async function timeIncident({ url, get }: MeasuredService, runs: number): Promise<Named[]> {
  const id = (await get(`/api/v1/incidents?${DAY}`)).incidents[0]?.id
  if (!id) return []
  const paths = [`incidents/${id}`, `incidents/${id}/report.md`]
  const times = [...(await timeEndpoints(url, paths, runs)), ...(await timePages(url, [`/incidents/${id}`], runs))]
  return times.map(([name, ms]) => [name.replace(id, '{id}'), ms])
}

async function timeEach(runs: number, work: [name: string, work: () => Promise<unknown>][]): Promise<Named[]> {
  const times: Named[] = []
  for (const [name, once] of work) times.push([name, await timed(runs, once)])
  return times
}

function timeEndpoints(url: string, paths: string[], runs: number): Promise<Named[]> {
  return timeEach(
    runs,
    paths.map((path) => [`GET ${path}`, () => fetched(`${url}/api/v1/${path}`)]),
  )
}

async function timePages(url: string, paths: string[], runs: number): Promise<Named[]> {
  if (!chromiumPath) return []
  const browser = await launchChromium()
  const page = await browser.newPage()
  return timeEach(
    runs,
    paths.map((path) => [`page ${path}`, () => page.goto(url + path).then(() => loaded(page))]),
  ).finally(() => browser.close())
}
