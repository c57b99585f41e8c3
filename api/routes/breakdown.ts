import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { readBreakdown } from '../../analytics/breakdown/query.ts'
import { breakdownQuerySchema, breakdownSchema } from '../../analytics/breakdown/schema.ts'
import { resolveFilter } from '../../model/params.ts'
import { resolveRange } from '../../model/range.ts'
import { widen } from '../../store/read/figures.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter, jsonResponses } from '../http.ts'

const route = createRoute({
  method: 'get',
  path: '/api/v1/breakdown',
  tags: ['Rates'],
  summary: 'Success by attempt number, the spread of waits and the top errors',
  description: 'Reads the attempts themselves, so it reaches back only as far as they are kept.',
  request: { query: breakdownQuerySchema },
  responses: jsonResponses(breakdownSchema, 'The breakdown, over the same range that rates would use.'),
})

export function breakdownRoutes({ store, config }: ReadDeps): OpenAPIHono {
  return createRouter().openapi(route, async (c) => {
    const query = c.req.valid('query')
    const range = widen(resolveRange(query), await store.coverage())
    return c.json(await readBreakdown(store, range, resolveFilter(query, config.current.teams)), 200)
  })
}
