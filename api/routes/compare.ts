import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import { compare } from '../../analytics/compare/compare.ts'
import { compareParams, comparisonSchema } from '../../analytics/compare/schema.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter, jsonResponses } from '../http.ts'

const compareRoute = createRoute({
  method: 'get',
  path: '/api/v1/compare',
  tags: ['Findings'],
  summary: 'Whether one version of a service retries or fails more than another',
  request: { query: z.object(compareParams) },
  responses: jsonResponses(comparisonSchema, 'The verdict, a row for each dependency, and the new findings'),
})

export function compareRoutes({ store, config }: ReadDeps): OpenAPIHono {
  const router = createRouter()
  router.openapi(compareRoute, async (c) => c.json(await compare(store, config.current, c.req.valid('query')), 200))
  return router
}
