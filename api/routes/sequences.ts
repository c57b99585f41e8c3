import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import {
  attemptSchema,
  type Sequence,
  sequenceSchema,
  sequencesQuerySchema,
  sequencesSchema,
} from '../../analytics/sequences/schema.ts'
import { searchSequences } from '../../analytics/sequences/search.ts'
import { csvResponse, formatParam, jsonOrCsvResponses } from '../csv.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter } from '../http.ts'

const route = createRoute({
  method: 'get',
  path: '/api/v1/sequences',
  tags: ['Sequences'],
  summary: 'Look up sequences by ID, or list the retried and failed ones',
  request: { query: sequencesQuerySchema.extend({ format: formatParam }) },
  responses: jsonOrCsvResponses(
    sequencesSchema,
    'One page of sequences, each with all its attempts. As CSV, a line for each attempt, and the next page in Link.',
  ),
})

export function sequencesRoutes({ store, config }: ReadDeps): OpenAPIHono {
  return createRouter().openapi(route, async (c) => {
    const query = c.req.valid('query')
    const page = await searchSequences(store, query, config.current)
    if (query.format !== 'csv') return c.json(page, 200)
    const response = csvResponse('sequences', CSV_COLUMNS, page.sequences.flatMap(toCsvRows))
    if (page.nextCursor) {
      const { before: _, ...same } = c.req.query()
      response.headers.set('link', `<?${new URLSearchParams({ ...same, cursor: page.nextCursor })}>; rel="next"`)
    }
    return response
  })
}

const OF_ATTEMPT = Object.keys(attemptSchema.shape)
const OF_CALL = Object.keys(sequenceSchema.shape).filter((name) => !['id', 'attempts', ...OF_ATTEMPT].includes(name))
const CSV_COLUMNS = ['sequenceId', ...OF_CALL, 'sequenceOutcome', ...OF_ATTEMPT]

function toCsvRows(call: Sequence): object[] {
  return call.attempts.map((attempt) => ({ ...call, sequenceId: call.id, sequenceOutcome: call.outcome, ...attempt }))
}
