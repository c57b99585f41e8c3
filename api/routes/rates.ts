import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { ERROR_CLASSES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { openAlerts } from '../../alerting/stored.ts'
import { parseGroupBy, readRates } from '../../analytics/rates/rates.ts'
import { type RatesQuery, type RatesRow, ratesQuerySchema, ratesSchema } from '../../analytics/rates/schema.ts'
import type { Series } from '../../model/series.ts'
import type { Database } from '../../store/database.ts'
import { csvResponse, formatParam, jsonOrCsvResponses } from '../csv.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter } from '../http.ts'

const route = createRoute({
  method: 'get',
  path: '/api/v1/rates',
  tags: ['Rates'],
  summary: 'Exact retry figures for a range',
  request: { query: ratesQuerySchema.extend({ format: formatParam }) },
  responses: jsonOrCsvResponses(ratesSchema, 'The range used, which is whole buckets, and its rows.'),
})

export function ratesRoutes({ store, config }: ReadDeps): OpenAPIHono {
  return createRouter().openapi(route, async (c) => {
    const query = c.req.valid('query')
    const firing = query.sort === 'firing' ? await firingSeries(store.reads) : undefined
    const rates = await readRates(store, query, config.current.teams, firing)
    if (query.format !== 'csv') return c.json(rates, 200)
    return csvResponse('rates', csvColumns(query), rates.rows.map(toCsvRow))
  })
}

/** The series with a critical alert now, and those with a warning. */
async function firingSeries(db: Database): Promise<Series[][]> {
  const alerts = (await openAlerts(db)).filter(({ state }) => state === 'firing')
  return ['critical', 'warning'].map((level) => alerts.filter(({ severity }) => severity === level))
}

const FIGURE_COLUMNS = [
  ...['attempts', 'calls', 'retries', 'retryRate', 'amplification', 'successes', 'recovered', 'failed', 'unfinished'],
  ...['errors', 'waitedMs', 'untimedRetries', 'quotaLevel', 'quotaAvailable', 'quotaCapacity'],
  ...STOP_REASONS.map((reason) => `stopReasons.${reason}`),
  ...ERROR_CLASSES.map((name) => `errorClasses.${name}`),
]
const PERCENTILE_COLUMNS = ['durationMs', 'backoffMs'].flatMap((name) => [50, 95, 99].map((rank) => `${name}.p${rank}`))

function csvColumns({ step, groupBy, percentiles = true }: RatesQuery): string[] {
  return [
    ...(step ? ['time'] : []),
    ...parseGroupBy(groupBy),
    ...FIGURE_COLUMNS,
    ...(percentiles ? PERCENTILE_COLUMNS : []),
  ]
}

/** JSON leaves out the reasons and classes that did not occur. A spreadsheet needs their zeros. */
function toCsvRow(row: RatesRow): object {
  const zeros = (names: readonly string[]): object => Object.fromEntries(names.map((name) => [name, 0]))
  return {
    ...row,
    stopReasons: { ...zeros(STOP_REASONS), ...row.stopReasons },
    errorClasses: { ...zeros(ERROR_CLASSES), ...row.errorClasses },
  }
}
