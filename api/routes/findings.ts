import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import { advisePolicy } from '../../analytics/findings/policy/advise.ts'
import { review } from '../../analytics/findings/review.ts'
import { findingsResponseSchema, policyResponseSchema } from '../../analytics/findings/schema.ts'
import { attemptFilterParams, rangeParams, resolveFilter } from '../../model/params.ts'
import { rangeView, resolveRange } from '../../model/range.ts'
import type { ReadDeps } from '../deps.ts'
import { createRouter, jsonResponses } from '../http.ts'

const findingsRoute = createRoute({
  method: 'get',
  path: '/api/v1/findings',
  tags: ['Findings'],
  summary: 'What is wrong with the recorded retries, and what to set instead',
  request: { query: z.object({ ...rangeParams, ...attemptFilterParams }) },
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
      ...attemptFilterParams,
      maxAttempts: z.coerce.number().int().min(1).optional().describe('The limit to try, first attempt included'),
      timeBudgetMs: z.coerce.number().positive().optional().describe('The budget to try: no retry starts after it'),
    }),
  },
  responses: jsonResponses(policyResponseSchema, 'The advice for the series that match'),
})

export function findingsRoutes({ store, config }: ReadDeps): OpenAPIHono {
  const router = createRouter()
  router.openapi(findingsRoute, async (c) => {
    const { from, to, ...filter } = c.req.valid('query')
    const range = resolveRange({ from, to })
    const { teams, dependencies, findings } = config.current
    const result = await review(
      store,
      { ...range, series: [resolveFilter(filter, teams)], dependencies },
      findings.mute,
    )
    return c.json({ ...rangeView(range), ...result }, 200)
  })
  router.openapi(policyRoute, async (c) => {
    const { from, to, maxAttempts, timeBudgetMs, ...filter } = c.req.valid('query')
    const range = resolveRange({ from, to })
    const result = await advisePolicy(store, range, resolveFilter(filter, config.current.teams), {
      maxAttempts,
      timeBudgetMs,
    })
    return c.json({ ...rangeView(range), ...result }, 200)
  })
  return router
}
