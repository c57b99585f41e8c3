import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import type { ConfigSource } from '../../alerting/config.ts'
import type { Config } from '../../analytics/config.ts'
import { createRouter, jsonResponses } from '../http.ts'

const settingsSchema = z.object({
  traceUrl: z.string().nullable().describe('Replace {traceId} to open a trace in the tracing tool.'),
  teams: z.array(z.string()),
  collects: z.boolean().describe('Whether this process takes spans at /v1/traces.'),
})
export type Settings = z.infer<typeof settingsSchema>

const route = createRoute({
  method: 'get',
  path: '/api/v1/settings',
  tags: ['Service'],
  summary: 'What the dashboard takes from the configuration',
  responses: jsonResponses(settingsSchema, 'The settings.'),
})

export function settingsRoutes({ config, collects }: { config: ConfigSource<Config>; collects: boolean }): OpenAPIHono {
  return createRouter().openapi(route, (c) => {
    const { traceUrl = null, teams } = config.current
    return c.json({ traceUrl, teams: teams.map(({ name }) => name), collects }, 200)
  })
}
