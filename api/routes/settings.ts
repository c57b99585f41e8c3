import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import type { ConfigSource } from '../../alerting/config.ts'
import type { Config } from '../../analytics/config.ts'
import { createRouter, jsonResponses } from '../http.ts'

const settingsSchema = z.object({
  traceUrl: z.string().nullable().describe('Replace {traceId} to open a trace in the tracing tool.'),
})
export type Settings = z.infer<typeof settingsSchema>

const route = createRoute({
  method: 'get',
  path: '/api/v1/settings',
  tags: ['Service'],
  summary: 'What the dashboard takes from the configuration',
  responses: jsonResponses(settingsSchema, 'The settings.'),
})

export function settingsRoutes({ config }: { config: ConfigSource<Config> }): OpenAPIHono {
  return createRouter().openapi(route, (c) => c.json({ traceUrl: config.current.traceUrl ?? null }, 200))
}
