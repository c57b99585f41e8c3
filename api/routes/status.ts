import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { statusSchema } from '../../analytics/status/schema.ts'
import { readStatus } from '../../analytics/status/status.ts'
import type { Store } from '../../store/index.ts'
import { createRouter, jsonResponses } from '../http.ts'

const route = createRoute({
  method: 'get',
  path: '/api/v1/status',
  tags: ['Service'],
  summary: 'Disk use, freshness and warnings about the service itself',
  responses: jsonResponses(statusSchema, "The service's state."),
})

export function statusRoutes({ store }: { store: Store }): OpenAPIHono {
  return createRouter().openapi(route, async (c) => c.json(await readStatus(store), 200))
}
