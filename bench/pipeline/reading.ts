import { command, fetched, type Named, timeEach, timeEndpoints, timePages } from '../load/interfaces.ts'
import type { MeasuredService } from '../load/service.ts'

const DAY = 'from=now-1d'
const ONE_SERIES = 'service=service-3&dependency=dependency-10.internal'
export const RATES_BY_SERVICE = `/api/v1/rates?${DAY}&groupBy=service`
export const lookupPath = (id: string | undefined): string => `/api/v1/sequences?correlationId=${id}`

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
  const times = [
    ...(await timeEndpoints(url, endpoints, runs)),
    ...(await timeEach(runs, [
      ['GET /metrics', () => fetched(`${url}/metrics`)],
      ['POST rules/backtest', () => fetched(`${url}/api/v1/rules/backtest`, { rule })],
      ['retrylens rates', command(url, 'rates', '--from', 'now-1d')],
      ['retrylens sequence', command(url, 'sequence', id)],
      ['retrylens findings', command(url, 'findings', '--from', 'now-1d')],
    ])),
    ...(await timePages(url, pages, runs)),
  ]
  const short = (name: string): string => name.replace(`${DAY}&`, '').replace(`?${DAY}`, '')
  return times.map(([name, ms]) => [short(name).replace(ONE_SERIES, '(one series)').replace(id, '{id}'), ms])
}
