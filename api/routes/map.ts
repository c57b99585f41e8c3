import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { readMap } from '../../analytics/map/read.ts'
import { mapQuerySchema, mapSchema } from '../../analytics/map/schema.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter, jsonResponses } from '../http.ts'

const route = createRoute({
  method: 'get',
  path: '/api/v1/map',
  tags: ['Map'],
  summary: 'Services and dependencies as a graph, with the retry figures of each edge',
  request: { query: mapQuerySchema },
  responses: jsonResponses(mapSchema, 'The range used, and every edge that had attempts in it.'),
})

export function mapRoutes({ store, config }: ReadDeps): OpenAPIHono {
  return createRouter().openapi(route, async (c) =>
    c.json(await readMap(store, c.req.valid('query'), config.current), 200),
  )
}
