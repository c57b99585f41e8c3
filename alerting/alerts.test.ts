import { afterAll, afterEach, beforeAll, expect, it } from 'vitest'
import { parseConfig } from '../server/config/load.ts'
import { type Database, StoreUnavailableError } from '../store/database.ts'
import { BUILT_IN_RULES } from './rules.ts'
import { alertSchema } from './schema.ts'
import { MINUTE, type Rig, SECOND, startRig } from './test/rig.ts'

let rig: Rig
beforeAll(async () => {
  rig = await startRig()
})
afterEach(async () => {
  await rig.stopEvaluators()
  await rig.empty('alerts')
})
afterAll(() => rig.stop())

const ERRORS = 'rules: [{ name: errors, signal: error_rate }]'

async function outage(more = {}) {
  const start = rig.freshTime()
  await rig.record(
    { from: start, to: start + MINUTE, failing: 10, perSecond: 2, ...more },
    { from: start + MINUTE, to: start + 5 * MINUTE, perSecond: 1, ...more },
  )
  return start
}

it('alerts on staging alone while production is healthy, and says what and why', async () => {
  const start = await outage({ environment: 'staging' })
  await rig.record({ environment: 'production', from: start, to: start + MINUTE, perSecond: 20 })
  await rig.evaluator(ERRORS).run(start + 30 * SECOND, start + 30 * SECOND)
  expect((await rig.alerts('')).map((alert) => alertSchema.parse(alert))).toMatchObject([
    {
      state: 'firing',
      summary: 'shop → payments in staging: 100% of attempts fail (threshold 25%)',
      leadingError: 'HTTP 503: Service Unavailable',
      incidentId: expect.any(String),
    },
  ])
  expect(await rig.alerts('environment=production')).toEqual([])
  expect(await rig.alerts('state=resolved')).toEqual([])
})

it('fires on attempts that hung for 90 seconds, in windows that it has already judged', async () => {
  const start = rig.freshTime()
  await rig.record({ from: start, to: start + 2 * MINUTE, perSecond: 1 })
  const evaluator = rig.evaluator(ERRORS)
  await evaluator.run(start + 110 * SECOND, start + 115 * SECOND, 5 * SECOND)
  expect(await rig.alerts('')).toEqual([])
  const hung = { failing: 10, errorClass: 'timeout', durationUs: 90e6 } as const
  await rig.record({ from: start + 20 * SECOND, to: start + 30 * SECOND, ...hung })
  await evaluator.run(start + 2 * MINUTE, start + 2 * MINUTE)
  expect(await rig.alerts('')).toMatchObject([
    { state: 'firing', startsAt: new Date(start + 30 * SECOND).toISOString() },
  ])
})

it('finds a burst of one bucket that its minute would hide', async () => {
  const start = rig.freshTime()
  await rig.record(
    { from: start, to: start + 20 * SECOND, perSecond: 20 },
    { from: start + 20 * SECOND, to: start + 30 * SECOND, failing: 10 },
    { from: start + 30 * SECOND, to: start + MINUTE, perSecond: 20 },
  )
  const brief = 'rules: [{ name: errors, signal: error_rate, window: 10s, threshold: 0.9 }]'
  await rig.evaluator(brief).run(start + 2 * MINUTE, start + 3 * MINUTE)
  expect(await rig.alerts('')).toMatchObject([{ past: true, value: 1 }])
})

it('watches operations one by one if a rule asks', async () => {
  const start = await outage({ operation: 'refund' })
  await rig.record({ operation: 'charge', from: start, to: start + MINUTE, perSecond: 40 })
  const rules = 'rules: [{ name: all, signal: error_rate }, { name: each, signal: error_rate, perOperation: true }]'
  await rig.evaluator(rules).run(start + 30 * SECOND, start + 30 * SECOND)
  expect(await rig.alerts('')).toMatchObject([{ rule: 'each', operation: 'refund' }])
})

it("measures a jump from the series' stored normal", async () => {
  const start = rig.freshTime() + 10 * MINUTE
  const calls = { ending: 'permanent', perSecond: 2 } as const
  await rig.record(
    { ...calls, from: start - 5 * MINUTE, to: start, failing: 3 },
    {
      ...calls,
      from: start,
      to: start + MINUTE,
      failing: 10,
      statusCode: 401,
      errorType: '401',
      errorMessage: 'Expired',
    },
  )
  await rig.evaluator().run(start + MINUTE, start + MINUTE)
  expect(await rig.alerts('')).toMatchObject([
    { signal: 'permanent_error_jump', normal: 0.3, value: 0.7, leadingError: 'HTTP 401: Expired' },
  ])
})

it('shows its worst reading and its present leading error', async () => {
  const start = rig.freshTime()
  const throttled = { statusCode: 429, errorType: '429', errorMessage: 'Slow down' }
  await rig.record(
    { from: start, to: start + 30 * SECOND, failing: 10, ending: 'quota', perSecond: 12, ...throttled },
    { from: start + 30 * SECOND, to: start + 90 * SECOND, failing: 10, ending: 'quota', perSecond: 1 },
    { from: start + 90 * SECOND, to: start + 5 * MINUTE, perSecond: 1 },
  )
  const evaluator = rig.evaluator('rules: [{ name: quota, signal: quota_exhausted }]')
  await evaluator.run(start + 30 * SECOND, start + 30 * SECOND)
  expect(await rig.alerts('')).toMatchObject([{ leadingError: 'HTTP 429: Slow down' }])
  await evaluator.run(start + MINUTE, start + 5 * MINUTE, MINUTE)
  expect(await rig.alerts('')).toMatchObject([
    {
      state: 'resolved',
      summary: expect.stringContaining('360 calls went without a retry'),
      leadingError: 'HTTP 503: Service Unavailable',
    },
  ])
})

it('lists the worst first, and takes patterns in rules and a team as a filter', async () => {
  const start = await outage({ service: 'pay-api' })
  const mild = {
    from: start + 10 * SECOND,
    to: start + MINUTE,
    failing: 4,
    ending: 'recovered',
    perSecond: 20,
  } as const
  await rig.record(...['pay-a', 'pay_b', 'payXb%', 'web'].map((service) => ({ ...mild, service })))
  const yaml = `teams: [{ name: payments, services: ['pay-*', '*%'] }, { name: web, services: [pay-a] }]
rules: [{ name: errors, signal: error_rate, service: 'pay*' }]`
  await rig.evaluator(yaml).run(start + 30 * SECOND, start + MINUTE)
  const services = async (filter: string) => (await rig.alerts(filter)).map(({ service, team }) => `${service} ${team}`)
  expect(await services('limit=1')).toEqual(['pay-api payments'])
  expect(await services('team=payments')).toEqual(['pay-api payments', 'payXb% payments'])
  expect([await services('team=web'), await services('team=')]).toEqual([['pay-a web'], ['pay_b null']])
  expect((await rig.request('GET', 'alerts?team=nobody')).status).toBe(400)
})

it('only warns of a dependency that has never been retried and is seen only as bare requests', async () => {
  const start = rig.freshTime() + 30 * MINUTE
  const down = { from: start, to: start + MINUTE, failing: 10, ending: 'not_retried', inferred: true } as const
  const earlier = { from: start - 20 * MINUTE, to: start - 20 * MINUTE + SECOND }
  await rig.record(
    ...['bare', 'retried', 'reported', 'named'].map((dependency) => ({ ...down, dependency })),
    { ...earlier, dependency: 'retried', failing: 1, ending: 'recovered', inferred: true },
    { ...earlier, dependency: 'reported' },
  )
  const evaluator = rig.evaluator(ERRORS.replace(']', ', { name: own, signal: error_rate, dependency: named }]'))
  const critical = async () =>
    (await rig.alerts(''))
      .flatMap(({ severity, rule, dependency }) => (severity === 'critical' ? `${rule} ${dependency}` : []))
      .sort()
  await evaluator.run(start + 30 * SECOND, start + 30 * SECOND)
  expect(await critical()).toEqual(['errors reported', 'errors retried', 'own named'])
  expect(await rig.alerts('dependency=bare')).toMatchObject([{ note: expect.stringContaining('never retried') }])

  await rig.record({ ...down, dependency: 'bare', from: start + 50 * SECOND, ending: 'max_attempts' })
  await evaluator.run(start + MINUTE, start + MINUTE)
  expect(await critical()).toContain('errors bare')
})

it('says how many alerts a silence covers, and why it may cover none', async () => {
  const start = await outage({ service: 'checkout-eu' })
  await rig.evaluator().run(start + 30 * SECOND, start + 30 * SECOND)
  const silence = async (matchers: object) => {
    const { body } = await rig.request('POST', 'silences', { matchers, comment: 'x', duration: '1h' })
    await rig.request('DELETE', `silences/${body.id}`)
    return [body.matches, body.hint]
  }
  expect(await silence({ rule: 'retry_rate' })).toEqual([0, 'No rule is named retry_rate. Did you mean retry-rate?'])
  expect(await silence({ operation: 'charge' })).toEqual([0, expect.stringContaining('Leave the operation out')])
  expect(await silence({ service: 'checkout-.*' })).toEqual([0, expect.stringContaining('regular expression')])
  expect(await silence({ service: 'checkout-*' })).toEqual([2, null])
  expect(await silence({ service: 'checkout-\\*' })).toEqual([0, null])
})

it('gives backtested rules as YAML that adds to the rules, however often it is pasted', async () => {
  const file = "channels: [{ name: chat, type: slack, url: 'http://127.0.0.1:9' }]\n"
  rig.evaluator(file)
  const yamlOf = async (rule: object) =>
    (await rig.request('POST', 'rules/backtest', { rule, from: 'now-1m' })).body.yaml
  const builtIn = { name: 'retry-rate', signal: 'retry_rate', threshold: 0.1 }
  const drafts = [{ ...builtIn, dependency: 'payments' }, { ...builtIn, dependency: 'mail' }, { signal: 'error_rate' }]
  const { rules } = parseConfig(file + (await Promise.all(drafts.map(yamlOf))).join(''))
  expect(rules.slice(0, 6)).toEqual(BUILT_IN_RULES)
  expect(rules.slice(6).map(({ name, channels }) => [name, channels])).toEqual(
    ['retry-rate-payments', 'retry-rate-mail', 'error-rate-2'].map((name) => [name, undefined]),
  )
  expect(parseConfig(await yamlOf(builtIn)).rules).toHaveLength(6)
})

it('ends the alerts of a rule that is removed', async () => {
  const start = await outage()
  await rig.evaluator(ERRORS).run(start + 30 * SECOND, start + 30 * SECOND)
  await rig.evaluator('rules: []').run(start + 40 * SECOND, start + 40 * SECOND)
  expect(await rig.alerts('')).toMatchObject([{ state: 'resolved', resolution: 'rule_removed' }])
})

it('does not take its own downtime for the end of traffic', async () => {
  const start = rig.freshTime()
  await rig.record({ from: start, to: start + 20 * SECOND, failing: 10 })
  await rig.evaluator(ERRORS).run(start + 30 * SECOND, start + 30 * SECOND)
  const restarted = rig.evaluator(ERRORS)
  await restarted.run(start + 30 * MINUTE, start + 30 * MINUTE)
  expect(await rig.alerts('')).toMatchObject([{ state: 'firing', noData: true }])
  await restarted.run(start + 45 * MINUTE, start + 45 * MINUTE)
  expect(await rig.alerts('')).toMatchObject([{ state: 'resolved', resolution: 'no_data' }])
})

it.each(['query', 'insert'] as const)('shows an evaluation whose %s fails, and resolves nothing', async (method) => {
  const start = await outage()
  const { store } = rig.service
  let away = false
  const alerting: Database = {
    query: (query) => store.alerting.query(query),
    command: (statement) => store.alerting.command(statement),
    insert: (table, rows) => store.alerting.insert(table, rows),
    [method]: (...args: unknown[]) =>
      away
        ? Promise.reject(new StoreUnavailableError('It is away.'))
        : Reflect.apply(store.alerting[method], store.alerting, args),
  }
  const evaluator = rig.evaluator(ERRORS, { ...store, alerting })
  await evaluator.run(start + 30 * SECOND, start + 30 * SECOND)

  away = true
  await evaluator.evaluate(start + 5 * MINUTE)
  expect(await evaluator.health()).toMatchObject({ state: 'failing', lastError: 'It is away.' })
  expect(await evaluator.registry.metrics()).toContain('retrylens_evaluations_total{result="failed"} 1')
  expect(await rig.alerts('')).toMatchObject([{ state: 'firing' }])

  away = false
  await evaluator.run(start + 5 * MINUTE, start + 5 * MINUTE)
  expect(await rig.alerts('')).toMatchObject([{ state: 'resolved' }])
  // The service under test does not evaluate, so this comes from the database.
  expect((await rig.service.get('/api/v1/rules')).evaluator.state).toBe('ok')
})

it('evaluates while every connection for pages is busy', async () => {
  const start = await outage()
  const never = () => new Promise<never>(() => {})
  const { store } = rig.service
  const reads = { query: never, command: never, insert: never }
  const figures: typeof store.figures = (query, db = reads) => store.figures(query, db)
  await rig.evaluator(ERRORS, { ...store, reads, figures }).run(start + 30 * SECOND, start + 30 * SECOND)
  expect(await rig.alerts('')).toMatchObject([{ state: 'firing' }])
})

it('stores one alert and one incident when two evaluators run at once', async () => {
  const start = await outage()
  const both = [rig.evaluator(ERRORS), rig.evaluator(ERRORS)]
  await Promise.all(both.map((evaluator, at) => evaluator.evaluate(start + (30 + at) * SECOND)))
  expect(await rig.alerts('')).toHaveLength(1)
})

it.each([
  ['silences', { matchers: {}, comment: 'x', duration: '1h' }, 'matchers'],
  ['silences', { matchers: { team: 'a' }, comment: 'x', duration: '1h' }, 'matchers.team'],
  ['silences', { matchers: { service: 'a' }, duration: '1h' }, 'comment'],
  ['silences', { matchers: { service: 'a' }, comment: 'x' }, 'duration'],
  ['silences', { matchers: { service: 'a' }, comment: 'x', endsAt: '2020-01-01T00:00:00Z' }, 'endsAt'],
  ['rules/backtest', { rule: { signal: 'retry_rate', threshold: 20 } }, 'rule.threshold'],
  ['rules/backtest', { rule: { signal: 'retry_rate', window: 5 } }, 'rule.window'],
  ['rules/backtest', { rule: { signal: 'retry_rate', url: 'http://127.0.0.1/' } }, 'rule.url'],
  ['rules/backtest', { rule: { signal: 'retry_rate' }, from: 'yesterday' }, 'from'],
])('names the fault in a POST to %s of %j', async (route, body, parameter) => {
  expect(await rig.request('POST', route, body)).toMatchObject({ status: 400, body: { parameter } })
})

it('describes its routes in the OpenAPI document', async () => {
  const { paths } = await rig.service.get('/openapi.json')
  expect(Object.keys(paths)).toEqual(
    expect.arrayContaining(['/api/v1/rules/backtest', '/api/v1/incidents/{id}/report.md']),
  )
})
