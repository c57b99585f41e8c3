import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import { backedUpTables, holdsRecords, planBackup, planSchema } from '../../store/backup/plan.ts'
import { exportChunk } from '../../store/backup/transfer.ts'
import type { Store } from '../../store/index.ts'
import { createRouter, jsonResponses, Problem, problemResponse } from '../http.ts'

const planRoute = createRoute({
  method: 'get',
  path: '/api/v1/backup',
  tags: ['Service'],
  summary: 'The chunks that "retrylens backup" copies',
  responses: jsonResponses(planSchema, 'The applied migrations, and the chunks in the order to copy them.'),
})

const epochMs = z.coerce.number().int().min(0).max(Date.UTC(2105, 0)).optional()

const count = (least: number) => z.coerce.number().int().min(least).max(1_000_000).optional()

const chunkRoute = createRoute({
  method: 'get',
  path: '/api/v1/backup/{table}',
  tags: ['Service'],
  summary: 'One chunk of a backup',
  request: {
    params: z.object({ table: z.string() }),
    query: z.object({ from: epochMs, to: epochMs, share: count(0), shares: count(1) }),
  },
  responses: {
    200: {
      description: "Rows in ClickHouse's Native format.",
      content: { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } },
    },
    '4XX': problemResponse,
  },
})

export function backupRoutes({ store }: { store: Store }): OpenAPIHono {
  return createRouter()
    .openapi(planRoute, async (c) => c.json(await planBackup(store), 200))
    .openapi(chunkRoute, async (c) => {
      const table = (await backedUpTables(store.reads)).find((name) => name === c.req.valid('param').table)
      if (!table) throw new Problem(404, 'No such table is backed up.', 'table')
      const query = c.req.valid('query')
      if (query.shares !== undefined && !(await holdsRecords(store.reads, table))) {
        throw new Problem(400, 'This table is not copied in shares.', 'shares')
      }
      const blocks = await exportChunk(store, { table, ...query })
      return new Response(blocks, { headers: { 'content-type': 'application/octet-stream' } })
    })
}
