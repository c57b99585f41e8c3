import { buffer } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { PRELOAD, serveForTest, startNode } from '../../program.ts'
import { LOOP, ONE_RECOVERED_CALL, shopWith, startServers } from './stage.ts'

const FLUSH = "require('@retrylens/sdk/node').start().flush()"

/** Stands in for a vendor's agent, and keeps what it is sent. */
async function startAgent() {
  const bodies: string[] = []
  const url = await serveForTest(async (request, response) => {
    bodies.push((await buffer(request)).toString('latin1'))
    response.end('{}')
  })
  return { url, received: () => bodies.join('\n') }
}

test.each([
  ['before', ['-r', 'dd-trace/init', '-r', PRELOAD]],
  ['after', ['-r', PRELOAD, '-r', 'dd-trace/init']],
])("dd-trace, loaded %s us, sees no export, and its trace's ID finds the retries", async (_, preloads) => {
  const [{ sink, env }, agent] = await Promise.all([startServers(), startAgent()])
  const main = `${LOOP}
    const server = require('http').createServer(async (request, response) => {
      await charge()
      console.log(require('dd-trace').scope().active().context().toTraceId(true))
      await ${FLUSH}
      response.setHeader('connection', 'close').end()
      server.close()
    }).listen(0, '127.0.0.1', () => console.log(server.address().port))`
  const datadog = {
    DD_TRACE_AGENT_URL: agent.url,
    DD_INSTRUMENTATION_TELEMETRY_ENABLED: 'false',
    DD_REMOTE_CONFIGURATION_ENABLED: 'false',
    DD_CRASHTRACKING_ENABLED: 'false',
    DD_RUNTIME_METRICS_ENABLED: 'false',
    DD_TRACE_STARTUP_LOGS: 'false',
  }
  const cwd = shopWith({ 'main.js': main }, 'dd-trace')
  const { output, ended } = startNode([...preloads, 'main.js'], { cwd, env: { ...env, ...datadog } })
  await expect.poll(() => output.stdout, { timeout: 60_000 }).toMatch(/\n/)
  await fetch(`http://127.0.0.1:${output.stdout.trim()}`, { headers: { 'x-request-id': 'one' } })
  const [, traceId] = (await ended).stdout.split('\n')
  expect(sink.figures({ traceId, correlationId: 'one' })).toMatchObject(ONE_RECOVERED_CALL)
  expect(sink.figures()).toMatchObject(ONE_RECOVERED_CALL)
  expect(agent.received()).toContain('/charge')
  expect(agent.received()).not.toContain(new URL(sink.endpoint).host)
})

test('Sentry has no span or breadcrumb for an export, and an uncaught exception reaches us both', async () => {
  const [{ sink, env }, agent] = await Promise.all([startServers(), startAgent()])
  const main = `const Sentry = require('@sentry/node')
    Sentry.init({ dsn: '${agent.url.replace('//', '//key@')}/1', tracesSampleRate: 1, sendClientReports: false,
      beforeSend: (event) => (console.log(JSON.stringify(event.breadcrumbs)), event),
      integrations: (all) => all.filter(({ name }) => name !== 'Context') })
    Sentry.getClient().on('spanEnd', (span) => console.log(JSON.stringify(Sentry.spanToJSON(span))))
    ${LOOP}
    Sentry.startSpan({ name: 'job' }, () => charge().then(() => ${FLUSH}).then(() => charge('/last')))
      .then(() => setImmediate(() => { throw new Error('fatal') }))`
  const cwd = shopWith({ 'main.js': main }, '@sentry/node')
  const { code, stdout } = await startNode(['-r', PRELOAD, 'main.js'], { cwd, env }).ended
  expect(code).toBe(1)
  expect(sink.figures()).toMatchObject({ calls: 2, attempts: 6, recovered: 2 })
  expect(agent.received()).not.toBe('')
  expect(stdout).toContain('/charge')
  expect(stdout).not.toContain(new URL(sink.endpoint).host)
})

test.each([
  ['nock', "const nock = require('nock').default; nock.disableNetConnect(); nock.emitter.on('no match', seen)"],
  ['msw', "const mocks = require('msw/node').setupServer(); mocks.listen({ onUnhandledRequest: seen })"],
  [
    '@sinonjs/fake-timers',
    "const clock = require('@sinonjs/fake-timers').install(); process.on('exit', () => clock.countTimers() && seen())",
  ],
])('%s neither sees nor stops the export', async (name, setUp) => {
  const { sink, env } = await startServers()
  const main = `const seen = () => require('fs').writeSync(1, 'seen')
    ${setUp}
    const call = () => require('@retrylens/sdk').observe({ operation: 'work' }, (attempt) => attempt(() => 1))
    call()
    ${FLUSH}.then(call)`
  const result = await startNode(['--no-warnings', '-r', PRELOAD, 'main.js'], {
    cwd: shopWith({ 'main.js': main }, name),
    env,
  }).ended
  expect(result).toMatchObject({ code: 0, stdout: '', stderr: '' })
  expect(sink.attempts()).toHaveLength(2)
  expect(Math.abs(sink.attempts()[0].startMs - Date.now())).toBeLessThan(600_000)
})
