import { expect, test } from 'vitest'
import { runProgram, serveForTest, sinkForTest } from './program.ts'

/** An application with its own OpenTelemetry. It prints the spans that its own exporter got. */
const application = (steps: string) => `
  import { createRequire } from 'node:module'
  import { context, propagation, trace } from '@opentelemetry/api'
  import { observe, withCorrelationId } from '@retrylens/sdk'
  import { start } from '@retrylens/sdk/node'
  const require = createRequire(process.cwd() + '/')
  const tracer = trace.getTracer('application')
  const spans = []
  process.on('exit', () => console.log(JSON.stringify(spans)))
  async function startOwn(options) {
    const { NodeSDK } = await import('@opentelemetry/sdk-node')
    const { HttpInstrumentation } = await import('@opentelemetry/instrumentation-http')
    const onEnd = (span) =>
      spans.push({ name: span.name, ...span.spanContext(), parent: span.parentSpanContext?.spanId, ...span.attributes })
    const spanProcessors = [{ onStart() {}, onEnd, async forceFlush() {}, async shutdown() {} }]
    const instrumentations = [new HttpInstrumentation()]
    new NodeSDK({ serviceName: 'shop', spanProcessors, instrumentations, autoDetectResources: false, ...options }).start()
  }
  const get = (url) => new Promise((resolve) => require('http').get(url, (got) => got.resume().on('end', () => resolve(got))))
  const call = (operation, url = process.env.UPSTREAM) => observe({ operation }, async (attempt) => {
    for (let tries = 0; tries < 3; tries++) if ((await attempt(() => get(url))).statusCode === 200) return
  })
  const traced = (work) => tracer.startActiveSpan('request', (span) => work().finally(() => span.end()))
  ${steps}`

async function run(steps: string, statusOf: (request: number) => number, cwd?: string, variables = {}) {
  const headers: Record<string, unknown>[] = []
  const UPSTREAM = await serveForTest((request, response) =>
    response.writeHead(statusOf(headers.push(request.headers))).end(),
  )
  const sink = await sinkForTest()
  const silent = { OTEL_METRICS_EXPORTER: 'none', OTEL_LOGS_EXPORTER: 'none' }
  const env = { UPSTREAM, RETRYLENS_ENDPOINT: sink.endpoint, ...silent, ...variables }
  const { stdout, stderr } = await runProgram(application(steps), { cwd, env })
  expect(stderr).toBe('')
  const spans: Record<string, unknown>[] = JSON.parse(stdout)
  return { sink, headers, spans, named: (name: string) => spans.filter((span) => span.name === name) }
}

const failsOnce = (request: number) => (request === 1 ? 503 : 200)

/** What must hold in a project at `cwd` that has no OpenTelemetry SDK. */
export function testWithoutOpenTelemetry(cwd?: string) {
  test("the application's API spans give attempts their trace, and its requests are unchanged", async () => {
    const byHand = "tracer.startSpan('by hand', { attributes: { 'retry.attempt': 2 } }).end()"
    const steps = `start(); await traced(async () => { await call('get'); ${byHand} })`
    const { sink, headers } = await run(steps, failsOnce, cwd)
    const [{ traceId, parentSpanId }] = sink.attempts({ operation: 'by hand' })
    expect(sink.attempts({ operation: 'get', traceId, parentSpanId })).toHaveLength(2)
    expect(sink.attempts()).toHaveLength(3)
    expect(Object.keys(headers[0]).sort()).toEqual(['connection', 'host'])
  })

  test("the application's API spans do not hide the trace of an inbound request", async () => {
    const traceId = '4bf92f3577b34da6a3ce929d0e0e4736'
    const steps = `start()
      const server = require('http').createServer((_, response) => traced(() => call('get')).then(() => response.end()))
      await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
      const headers = { traceparent: '00-${traceId}-00f067aa0ba902b7-01', connection: 'close' }
      await new Promise((resolve) => require('http').get({ host: '127.0.0.1', port: server.address().port, headers }, (got) => resolve(got.resume())))
      server.close()`
    const { sink } = await run(steps, failsOnce, cwd)
    expect(sink.attempts({ operation: 'get', traceId })).toHaveLength(2)
  })

  test('the ES module and CommonJS builds act as one', async () => {
    const steps = `start()
      require('@retrylens/sdk/node').start({ serviceName: 'required' })
      await require('@retrylens/sdk').withCorrelationId('order-1', () => traced(() => call('get')))`
    const { sink } = await run(steps, failsOnce, cwd)
    expect(sink.attempts({ correlationId: 'order-1', service: 'required' })).toHaveLength(2)
    expect(sink.attempts()[0].parentSpanId).toBeDefined()
  })
}

/** What must hold in a project at `cwd` that has sdk-node and the HTTP instrumentation. */
export function testBesideOpenTelemetry(cwd?: string) {
  test.each([
    ['before ours', 'await startOwn(); const telemetry = start()'],
    ['after ours', 'const telemetry = start(); await startOwn()'],
    ['after ours has stood in', 'const telemetry = start(); await traced(async () => {}); await startOwn()'],
  ])(
    "the application's own, started %s, has every span and the attempts, and none for our exports",
    async (_, setUp) => {
      const steps = `${setUp}; await traced(async () => { await call('charge'); await telemetry.flush() })`
      const { sink, spans, named } = await run(steps, failsOnce, cwd)
      expect(spans.map(({ name }) => name).sort()).toEqual(['GET', 'GET', 'charge', 'charge', 'request'])
      const [{ spanId, traceId }] = named('request')
      expect(named('charge')).toMatchObject([
        { parent: spanId, 'retry.copy': true, 'retry.attempt': 1, 'retry.outcome': 'retry' },
        { parent: spanId, 'retry.copy': true, 'retry.attempt': 2, 'retry.outcome': 'success' },
      ])
      expect(named('GET').map(({ parent }) => parent)).toEqual(named('charge').map((span) => span.spanId))
      const ours = { service: 'shop', traceId, parentSpanId: spanId, copy: undefined }
      expect(sink.attempts()).toMatchObject(named('charge').map((span) => ({ ...ours, spanId: span.spanId })))
    },
  )

  test('a call outside any trace is one trace', async () => {
    const { sink, spans } = await run("start(); await startOwn(); await call('charge')", failsOnce, cwd)
    expect(spans).toHaveLength(4)
    expect(new Set([...spans, ...sink.attempts()].map(({ traceId }) => traceId)).size).toBe(1)
  })

  test('when the application samples nothing, counts are exact and failing sequences whole', async () => {
    const steps = `start(); await startOwn({ sampler: { shouldSample: () => ({ decision: 0 }) } })
      for (let index = 0; index < 20; index++) await traced(() => call('charge'))`
    const { sink, spans } = await run(steps, failsOnce, cwd)
    expect(spans).toEqual([])
    expect(sink.figures()).toMatchObject({ attempts: 21, calls: 20, recovered: 1 })
    expect(sink.sequences()).toMatchObject([[{ outcome: 'retry' }, { outcome: 'success' }]])
  })

  test('a sampler that refuses our spans costs the application none of its own', async () => {
    const steps = `start(); await startOwn({ sampler: { shouldSample: (parent, id, name) =>
        ({ decision: name === 'charge' || trace.getSpanContext(parent)?.traceFlags === 0 ? 0 : 2 }) } })
      await traced(() => call('charge'))`
    const { spans } = await run(steps, failsOnce, cwd)
    expect(spans.map(({ name }) => name)).toEqual(['GET', 'GET', 'request'])
  })

  test.each(['always_on', 'always_off'])('a chain of two services is 3 and 9 linked attempts (%s)', async (sampler) => {
    const steps = `start(); await startOwn()
      const server = require('http').createServer((_, response) => call('inner').then(() => response.writeHead(503).end()))
      await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
      const mine = propagation.setBaggage(context.active(), propagation.createBaggage({ tenant: { value: 'a' } }))
      await context.with(mine, () => withCorrelationId('order-1', () => call('outer', 'http://127.0.0.1:' + server.address().port)))
      server.close()`
    const { sink, headers } = await run(steps, () => 503, cwd, { OTEL_TRACES_SAMPLER: sampler })
    const outer = sink.attempts({ operation: 'outer' })
    const inner = sink.attempts({ parentSequenceId: outer[0].sequenceId, correlationId: undefined })
    expect([outer.length, inner.length]).toEqual([3, 9])
    expect(headers[0].baggage).toBe(`tenant=a,retry.parent_sequence_id=${inner[0].sequenceId}`)
  })

  test('no baggage is added where the application propagates none', async () => {
    const steps = "start(); await startOwn(); await call('charge')"
    const { headers } = await run(steps, failsOnce, cwd, { OTEL_PROPAGATORS: 'tracecontext' })
    expect(Object.keys(headers[0]).sort()).toEqual(['connection', 'host', 'traceparent'])
  })
}
