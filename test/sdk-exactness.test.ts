import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { start } from '../sdk/src/node.ts'
import { beginCall } from '../sdk/src/recorder/index.ts'
import { captureWarnings, mixedCalls, setVariables } from '../sdk/test/calls.ts'
import { closedEndpoint, PRELOAD, runProgram, serveForTest } from '../sdk/test/program.ts'
import { startTestService, type TestService } from './service.ts'

let service: TestService
beforeAll(async () => {
  service = await startTestService({ ingestToken: 'the-ingest-token' })
})
afterAll(() => service.stop())

async function ratesOf(name: string) {
  await service.settle()
  return (await service.get(`/api/v1/rates?service=${name}`)).rows[0]
}

/** Of every ten orders, one recovers at its second attempt and one fails three times. It ends with no flush. */
const shop = (orders: number) => `
  import { trace } from '@opentelemetry/api'
  import { NodeSDK, tracing } from '@opentelemetry/sdk-node'
  import { retry, withCorrelationId } from '@retrylens/sdk'
  import { start } from '@retrylens/sdk/node'
  start()
  new NodeSDK({ spanProcessors: [new tracing.NoopSpanProcessor()], metricReaders: [], logRecordProcessors: [] }).start()
  const options = { operation: 'charge', idempotent: true, baseDelayMs: 0, quota: false }
  const charge = (failures) => retry(({ attempt }) => ({ status: attempt <= failures ? 503 : 200, headers: {} }), options)
  const order = (id) => trace.getTracer('shop').startActiveSpan('order', (span) =>
    withCorrelationId('order-' + id, () => charge([1, 3][id % 10] ?? 0)).finally(() => span.end()))
  await Promise.all(Array.from({ length: ${orders} }, (_, id) => order(id)))`

function runShop(name: string, orders: number, share: string) {
  const sampling = { OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: share }
  const access = { RETRYLENS_ENDPOINT: service.url, RETRYLENS_INGEST_TOKEN: 'the-ingest-token' }
  return runProgram(shop(orders), { env: { OTEL_SERVICE_NAME: name, ...sampling, ...access } })
}

test.each(['0.01', '0'])('an application that samples %s has exact rates and whole sequences', async (share) => {
  const name = `sampling-${share}`
  expect(await runShop(name, 500, share)).toMatchObject({ code: 0, stderr: '' })
  expect(await ratesOf(name)).toMatchObject({ attempts: 650, calls: 500, retries: 150, recovered: 50, failed: 50 })
  const { sequences } = await service.get(`/api/v1/sequences?service=${name}&limit=100`)
  const lengths = sequences.map(({ attempts }) => attempts.length).sort()
  expect(lengths).toEqual([...Array(50).fill(2), ...Array(50).fill(3)])
  const found = await service.get(`/api/v1/sequences?service=${name}&correlationId=order-11`)
  expect(found.sequences).toMatchObject([{ outcome: 'gave_up', stopReason: 'max_attempts' }])
})

test('a burst of 208,000 attempts loses no count', async () => {
  captureWarnings()
  const telemetry = start({ serviceName: 'burst', endpoint: service.url, token: 'the-ingest-token' })
  const truth = mixedCalls(160_000)
  await telemetry.shutdown()
  expect(await ratesOf('burst')).toMatchObject(truth)
})

test('retries that are folded in a storm keep their exact waits, and their durations', async () => {
  captureWarnings()
  const telemetry = start({ serviceName: 'storm', endpoint: service.url, token: 'the-ingest-token' })
  for (let job = 0; job < 40_000; job++) {
    const call = beginCall({ operation: 'ship', continues: { sequenceId: `job-${job}`, attempt: 2, backoffMs: 12 } })
    const attempt = call.attempt()
    attempt.endedAt = attempt.startedAt + (job < 36_000 ? 10 : 200)
    attempt.succeed()
    call.end()
  }
  await telemetry.shutdown()
  const { retries, waitedMs, durationMs } = await ratesOf('storm')
  expect([retries, waitedMs]).toEqual([40_000, 480_000])
  expect(durationMs.p95 / 200).toBeCloseTo(1, 1)
})

test('a failure counts while its call backs off, once, and gets its outcome although the process exits', async () => {
  let whileBackingOff: unknown
  const counted = await serveForTest(async (_, response) => {
    await expect.poll(async () => (await ratesOf('backing-off'))?.attempts, { timeout: 50_000 }).toBe(1)
    whileBackingOff = await ratesOf('backing-off')
    response.end()
  })
  const source = `import pRetry from 'p-retry'
    const fail = () => { throw Object.assign(new Error('reset'), { code: 'ECONNRESET' }) }
    const onFailedAttempt = ({ attemptNumber }) => attemptNumber === 1 && fetch('${counted}')
    await pRetry(fail, { retries: 1, minTimeout: 0, onFailedAttempt }).catch(() => process.exit())`
  const access = { RETRYLENS_ENDPOINT: service.url, RETRYLENS_INGEST_TOKEN: 'the-ingest-token' }
  const env = { ...access, OTEL_SERVICE_NAME: 'backing-off', RETRYLENS_WATCH_REQUESTS: 'false' }
  await runProgram(source, { env, nodeArguments: ['--require', PRELOAD] })
  expect(whileBackingOff).toMatchObject({ attempts: 1, errors: 1, failed: 0 })
  await expect
    .poll(() => ratesOf('backing-off'), { timeout: 20_000 })
    .toMatchObject({ attempts: 2, errors: 2, failed: 1 })
  const { sequences } = await service.get('/api/v1/sequences?service=backing-off')
  expect(sequences).toMatchObject([{ attempts: [{ outcome: 'retry' }, { outcome: 'gave_up' }] }])
  await expect
    .poll(async () => (await service.get('/api/v1/coverage?service=backing-off')).services, { timeout: 20_000 })
    .toMatchObject([{ watchesRequests: false, hookedLibraries: [expect.stringMatching(/^p-retry@/)] }])
})

test('what happened while the service was away is counted when it comes', async () => {
  captureWarnings()
  // Or this test's own queries would be counted.
  setVariables({ RETRYLENS_WATCH_REQUESTS: 'false' })
  const endpoint = await closedEndpoint()
  const telemetry = start({ serviceName: 'early', endpoint })
  onTestFinished(telemetry.shutdown)
  for (let round = 0; round < 5; round++) {
    mixedCalls(20_000)
    await telemetry.flush()
  }
  await service.stop()
  service = await startTestService({ port: Number(new URL(endpoint).port) })
  const expected = { attempts: 130_000, calls: 100_000, recovered: 10_000, failed: 10_000 }
  await expect.poll(() => ratesOf('early'), { timeout: 50_000, interval: 500 }).toMatchObject(expected)
})
