import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { listSequences } from '../../analytics/sequences/list.ts'
import { findSequences } from '../../analytics/sequences/lookup.ts'
import { sequencesQuerySchema, sequencesSchema } from '../../analytics/sequences/schema.ts'
import { seriesFilterOf } from '../../model/params.ts'
import { resolveRange } from '../../model/range.ts'
import type { Store } from '../../store/index.ts'
import { catchUp } from '../fresh.ts'
import { createRouter, jsonResponses } from '../http.ts'

const route = createRoute({
  method: 'get',
  path: '/api/v1/sequences',
  tags: ['Sequences'],
  summary: 'Look up sequences by ID, or list the retried and failed ones',
  request: { query: sequencesQuerySchema },
  responses: jsonResponses(sequencesSchema, 'One page of sequences, each with all its attempts.'),
})

export function sequencesRoutes({ store }: { store: Store }): OpenAPIHono {
  return createRouter().openapi(route, async (c) => {
    const query = c.req.valid('query')
    const { outcome, errorClass, order, limit, cursor, from, to } = query
    const options = { filter: seriesFilterOf(query), outcome, errorClass, order, limit, cursor }
    // "now" includes the current millisecond.
    const now = Date.now() + 1
    const id = query.correlationId ?? query.traceId
    if (id === undefined) {
      await catchUp(store)
      return c.json(await listSequences(store, { ...options, ...resolveRange(query, now) }), 200)
    }
    const range = from || to ? resolveRange({ from: from || '0', to }, now) : undefined
    return c.json(await findSequences(store, id, { ...options, range }), 200)
  })
}
