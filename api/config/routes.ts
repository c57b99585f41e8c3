import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import { createRouter, jsonResponses } from '../http.ts'
import type { ConfigHolder } from './holder.ts'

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

export function settingsRoutes({ config }: { config: ConfigHolder }): OpenAPIHono {
  return createRouter().openapi(route, (c) => c.json({ traceUrl: config.current.traceUrl ?? null }, 200))
}
