import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import { filterParams, resolveFilter } from '../../model/params.ts'
import { timeSchema } from '../../model/schema.ts'
import { toRfc3339 } from '../../model/time.ts'
import { readServiceCoverage } from '../../store/read/processes.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter, jsonResponses } from '../http.ts'

const { environment, service, team } = filterParams

const coverageSchema = z.object({
  services: z.array(
    z.object({
      environment: z.string(),
      service: z.string(),
      sdkVersions: z.array(z.string()),
      watchesRequests: z.boolean().nullable().describe('False if any of its processes has that turned off.'),
      hookedLibraries: z.array(z.string()).describe('Each as name@version.'),
      missedLibraries: z.array(z.string()).describe('Retry libraries that were loaded and could not be hooked.'),
      lastSeen: timeSchema.describe('Up to five minutes behind.'),
    }),
  ),
})
export type Coverage = z.infer<typeof coverageSchema>

const route = createRoute({
  method: 'get',
  path: '/api/v1/coverage',
  tags: ['Service'],
  summary: 'What the Node SDK watches in each service',
  request: { query: z.object({ environment, service, team }) },
  responses: jsonResponses(coverageSchema, 'Each service that has reported in the last 30 days.'),
})

export function coverageRoutes({ store, config }: ReadDeps): OpenAPIHono {
  return createRouter().openapi(route, async (c) => {
    const found = await readServiceCoverage(store.reads, resolveFilter(c.req.valid('query'), config.current.teams))
    return c.json({ services: found.map((one) => ({ ...one, lastSeen: toRfc3339(one.lastSeen) })) }, 200)
  })
}
