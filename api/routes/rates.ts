import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { ERROR_CLASSES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { readRates } from '../../analytics/rates/rates.ts'
import { type RatesRow, ratesQuerySchema, ratesSchema } from '../../analytics/rates/schema.ts'
import { type CsvRow, csvResponse, formatParam, jsonOrCsvResponses } from '../csv.ts'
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
    const rates = await readRates(store, query, config.current.teams)
    return query.format === 'csv' ? csvResponse('rates', rates.rows.map(toCsvRow)) : c.json(rates, 200)
  })
}

function toCsvRow({ time, stopReasons, errorClasses, durationMs, backoffMs, ...figures }: RatesRow): CsvRow {
  const named = Object.entries(figures)
  const percentiles = Object.entries({ durationMs, backoffMs }).filter(([, values]) => values !== undefined)
  return Object.fromEntries([
    ...(time ? [['time', time]] : []),
    ...named.filter(([, value]) => typeof value === 'string'),
    ...named.filter(([, value]) => typeof value !== 'string'),
    ...STOP_REASONS.map((reason) => [`stopReasons.${reason}`, stopReasons[reason] ?? 0]),
    ...ERROR_CLASSES.map((name) => [`errorClasses.${name}`, errorClasses[name] ?? 0]),
    ...percentiles.flatMap(([name, values]) =>
      (['p50', 'p95', 'p99'] as const).map((rank) => [`${name}.${rank}`, values?.[rank]]),
    ),
  ])
}
