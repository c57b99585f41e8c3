import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi'
import type { Alerting } from '../../alerting/alerting.ts'
import type { ConfigSource } from '../../alerting/config.ts'
import { channelViewer } from '../../alerting/notifications/channel-views.ts'
import { sendTest } from '../../alerting/notifications/own-notices.ts'
import { checkThreshold, ruleFields, toRule } from '../../alerting/rules.ts'
import * as schemas from '../../alerting/schema.ts'
import { activeSilences, createSilence, expireSilence, listSilences } from '../../alerting/silences.ts'
import { findAlerts } from '../../alerting/stored.ts'
import { alertView, ruleView } from '../../alerting/view.ts'
import { backtest } from '../../analytics/backtest/backtest.ts'
import { UNNAMED } from '../../analytics/backtest/rule-yaml.ts'
import type { Config } from '../../analytics/config.ts'
import { nameField } from '../../model/config-fields.ts'
import { filterParams, limitParam, rangeParams, resolveFilter } from '../../model/params.ts'
import { resolveRange } from '../../model/range.ts'
import { DAY_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { created, createRouter, jsonBody, jsonResponses, Problem } from '../http.ts'

export interface AlertingDeps {
  store: Store
  config: ConfigSource<Config>
  alerting: Alerting
}

const tags = ['Alerts']

const alerts = createRoute({
  method: 'get',
  path: '/api/v1/alerts',
  tags,
  summary: 'Alerts that overlap a range',
  request: {
    query: z.object({
      ...rangeParams,
      ...filterParams,
      state: z.enum(schemas.ALERT_STATES).optional(),
      limit: limitParam(500, 5000),
    }),
  },
  responses: jsonResponses(schemas.alertListSchema, 'The alerts.'),
})

const rules = createRoute({
  method: 'get',
  path: '/api/v1/rules',
  tags,
  summary: 'The rules and channels in force, and how evaluation and delivery are doing',
  responses: jsonResponses(schemas.ruleListSchema, "A channel's URL and secret are never shown."),
})

const time = z.union([z.string(), z.number()]).transform(String).optional()
const draftRule = ruleFields.extend({ name: nameField.default(UNNAMED) }).superRefine(checkThreshold)

const runBacktest = createRoute({
  method: 'post',
  path: '/api/v1/rules/backtest',
  tags,
  summary: 'Run a draft rule over stored history',
  description: 'The rule is written as in the configuration file. The range is the last 24 hours unless given.',
  request: { body: jsonBody(z.strictObject({ rule: draftRule, from: time, to: time })) },
  responses: jsonResponses(schemas.backtestSchema, 'When it would have fired. Nothing is stored or sent.'),
})

const testChannel = createRoute({
  method: 'post',
  path: '/api/v1/channels/{name}/test',
  tags,
  summary: 'Send a test notification to a configured channel',
  request: { params: z.object({ name: z.string() }) },
  responses: jsonResponses(schemas.testResultSchema, 'Whether the channel took it.'),
})

const silences = createRoute({
  method: 'get',
  path: '/api/v1/silences',
  tags,
  summary: 'Active silences, and those that ended in the last week',
  responses: jsonResponses(schemas.silenceListSchema, 'The silences.'),
})

const newSilence = createRoute({
  method: 'post',
  path: '/api/v1/silences',
  tags,
  summary: 'Keep matching alerts from being announced for a while',
  request: { body: jsonBody(schemas.newSilenceSchema) },
  responses: created(schemas.silenceSchema, 'The silence.'),
})

const endSilence = createRoute({
  method: 'delete',
  path: '/api/v1/silences/{id}',
  tags,
  summary: 'End a silence now',
  request: { params: z.object({ id: z.string() }) },
  responses: jsonResponses(schemas.silenceSchema, 'The silence, expired.'),
})

export function alertsRoutes({ store, config, alerting }: AlertingDeps): OpenAPIHono {
  const db = store.reads
  const channelViews = channelViewer(db)
  return createRouter()
    .openapi(alerts, async (c) => {
      const { state, limit, ...query } = c.req.valid('query')
      const { teams } = config.current
      const scope = { ...resolveRange(query), filter: resolveFilter(query, teams), state, limit: limit + 1 }
      const [found, active] = await Promise.all([findAlerts(db, scope), activeSilences(db, Date.now())])
      const listed = found.slice(0, limit).map((alert) => alertView(alert, active, teams))
      return c.json({ alerts: listed, truncated: found.length > limit }, 200)
    })
    .openapi(rules, async (c) => {
      const { current } = config
      const [channels, evaluator] = await Promise.all([channelViews(current), alerting.health()])
      return c.json({ rules: current.rules.map((rule) => ruleView(rule, current)), channels, evaluator }, 200)
    })
    .openapi(runBacktest, async (c) => {
      const { rule, ...times } = c.req.valid('json')
      const now = Date.now()
      const { from, to } = resolveRange(times, now)
      const range = { from: times.from ? from : Math.max(0, to - DAY_MS), to: Math.min(to, now) }
      return c.json(await backtest(store, toRule(rule), range, config.current), 200)
    })
    .openapi(testChannel, async (c) => {
      const channel = config.current.channels.find(({ name }) => name === c.req.valid('param').name)
      if (!channel) throw new Problem(404, 'The configuration has no channel with this name.', 'name')
      return c.json(await sendTest(channel, alerting.baseUrl(), Date.now()), 200)
    })
    .openapi(silences, async (c) => c.json({ silences: await listSilences(db, config.current.rules, Date.now()) }, 200))
    .openapi(newSilence, async (c) =>
      c.json(await createSilence(db, c.req.valid('json'), config.current.rules, Date.now()), 201),
    )
    .openapi(endSilence, async (c) =>
      c.json(await expireSilence(db, c.req.valid('param').id, config.current.rules, Date.now()), 200),
    )
}
