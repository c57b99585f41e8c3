import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import type { ConfigSource } from '../../alerting/config.ts'
import type { Config } from '../../analytics/config.ts'
import { advisePolicy } from '../../analytics/findings/policy/advise.ts'
import { review } from '../../analytics/findings/review.ts'
import { findingsResponseSchema, policyResponseSchema } from '../../analytics/findings/schema.ts'
import { rangeParams, seriesParams } from '../../model/params.ts'
import { rangeView, resolveRange } from '../../model/range.ts'
import type { Store } from '../../store/index.ts'
import { createRouter, jsonResponses } from '../http.ts'

const findingsRoute = createRoute({
  method: 'get',
  path: '/api/v1/findings',
  tags: ['Findings'],
  summary: 'What is wrong with the recorded retries, and what to set instead',
  request: { query: z.object({ ...rangeParams, ...seriesParams }) },
  responses: jsonResponses(findingsResponseSchema, 'The findings, most harmful first'),
})

const policyRoute = createRoute({
  method: 'get',
  path: '/api/v1/policy',
  tags: ['Findings'],
  summary: 'Success at each attempt number, and what fewer attempts or a shorter budget would have done',
  request: {
    query: z.object({
      ...rangeParams,
      ...seriesParams,
      maxAttempts: z.coerce.number().int().min(1).optional().describe('The limit to try, first attempt included'),
      timeBudgetMs: z.coerce.number().positive().optional().describe('The budget to try: no retry starts after it'),
    }),
  },
  responses: jsonResponses(policyResponseSchema, 'The advice for the series that match'),
})

export function findingsRoutes({ store, config }: { store: Store; config: ConfigSource<Config> }): OpenAPIHono {
  const router = createRouter()
  router.openapi(findingsRoute, async (c) => {
    const { from, to, ...filter } = c.req.valid('query')
    const range = resolveRange({ from, to })
    const result = await review(store, { ...range, series: [filter] }, config.current.findings.mute)
    return c.json({ ...rangeView(range), ...result }, 200)
  })
  router.openapi(policyRoute, async (c) => {
    const { from, to, maxAttempts, timeBudgetMs, ...filter } = c.req.valid('query')
    const range = resolveRange({ from, to })
    const result = await advisePolicy(store, range, filter, { maxAttempts, timeBudgetMs })
    return c.json({ ...rangeView(range), ...result }, 200)
  })
  return router
}
