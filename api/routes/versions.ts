import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import { filterParams, rangeParams, resolveFilter } from '../../model/params.ts'
import { resolveRange } from '../../model/range.ts'
import { timeSchema } from '../../model/schema.ts'
import { toRfc3339 } from '../../model/time.ts'
import { readNewVersions } from '../../store/read/versions.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter, jsonResponses } from '../http.ts'

const { environment, service, team } = filterParams

const versionsSchema = z.object({
  versions: z.array(
    z.object({
      environment: z.string(),
      service: z.string(),
      version: z.string(),
      previous: z.string().describe('The version that was first seen just before it.'),
      firstSeen: timeSchema,
    }),
  ),
})
export type Versions = z.infer<typeof versionsSchema>

const route = createRoute({
  method: 'get',
  path: '/api/v1/versions',
  tags: ['Rates'],
  summary: 'The versions of services that first made an attempt in a range',
  request: { query: z.object({ ...rangeParams, environment, service, team }) },
  responses: jsonResponses(versionsSchema, 'The newest 1,000, oldest first.'),
})

export function versionsRoutes({ store, config }: ReadDeps): OpenAPIHono {
  return createRouter().openapi(route, async (c) => {
    const query = c.req.valid('query')
    const found = await readNewVersions(store.reads, resolveRange(query), resolveFilter(query, config.current.teams))
    return c.json({ versions: found.map((one) => ({ ...one, firstSeen: toRfc3339(one.firstSeen) })) }, 200)
  })
}
