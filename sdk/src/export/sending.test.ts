import { describe, expect, test } from 'vitest'
import { call, captureWarnings, mixedCalls, setVariables } from '../../test/calls.ts'
import { encodeAnswer } from '../../test/otlp.ts'
import { closedEndpoint, sinkForTest } from '../../test/program.ts'
import { startRecording } from '../../test/sink.ts'
import { start } from '../node.ts'

const eventually = { timeout: 20_000 }

test('attempts are sent with no flush, also to a collector that comes later', async () => {
  captureWarnings()
  const endpoint = await closedEndpoint()
  const recording = await startRecording({ endpoint })
  const truth = mixedCalls(10)
  await recording.flush()
  const sink = await sinkForTest(Number(new URL(endpoint).port))
  await expect.poll(() => sink.figures(), eventually).toEqual(truth)
  call(0)
  await expect.poll(() => sink.figures().calls, eventually).toBe(11)
})

test('a batch whose answer was lost is sent again byte for byte, without what came since', async () => {
  setVariables({ OTEL_TRACES_SAMPLER: 'always_off' })
  const recording = await startRecording()
  recording.intercept = (response) => {
    recording.intercept = undefined
    mixedCalls(10)
    return response.destroy()
  }
  mixedCalls(10)
  await expect.poll(() => recording.figures().calls, eventually).toBe(20)
  expect(recording.requests[1].body).toBe(recording.requests[0].body)
})

test('a 503 is tried again no sooner than its Retry-After', async () => {
  const recording = await startRecording()
  const times: number[] = []
  recording.intercept = (response) =>
    times.push(performance.now()) === 1 && response.writeHead(503, { 'retry-after': '1' }).end()
  call(0)
  await recording.flush()
  expect(recording.attempts()).toHaveLength(1)
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000)
})

describe('the user is told once', () => {
  test('of a 401, and the attempts are kept', async () => {
    const warnings = captureWarnings()
    const recording = await startRecording({ token: 'wrong-token' })
    recording.intercept = (response) => response.writeHead(401).end('{"message":"Bad token"}')
    call(0)
    await recording.flush()
    recording.intercept = undefined
    await recording.flush()
    expect(recording.attempts()).toHaveLength(1)
    expect(warnings).toEqual([expect.stringContaining('HTTP 401, Bad token. Check RETRYLENS_INGEST_TOKEN')])
    expect(warnings[0]).not.toContain('wrong-token')
  })

  test('of a token that cannot be sent', async () => {
    const warnings = captureWarnings()
    const recording = await startRecording({ token: '“pasted-token”' })
    call(0)
    await recording.flush()
    expect(warnings).toEqual([expect.stringContaining('Check RETRYLENS_INGEST_TOKEN')])
    expect(warnings[0]).not.toContain('pasted')
  })

  test('of a collector that is still missing at the end', async () => {
    const warnings = captureWarnings()
    const telemetry = start({ endpoint: await closedEndpoint() })
    call(0)
    await telemetry.shutdown()
    expect(warnings).toEqual([expect.stringContaining('may not have reached')])
  })

  test('of a 413, and the batch arrives in parts', async () => {
    const warnings = captureWarnings()
    const recording = await startRecording()
    recording.intercept = (response, body) => body.length > 10_000 && response.writeHead(413).end()
    const truth = mixedCalls(100)
    await recording.flush()
    expect(recording.figures()).toEqual(truth)
    expect(warnings).toEqual([expect.stringContaining('too large')])
  })

  const partialSuccess = { rejectedSpans: 2, errorMessage: 'too old' }
  const long = 'not OTLP '.repeat(20).trim()
  test.each([
    [200, 'x-protobuf', encodeAnswer('Response', { partialSuccess }), '2 spans: too old'],
    [400, 'x-protobuf', encodeAnswer('Status', { code: 3, message: long }), `HTTP 400, ${long}`],
    [400, 'json', '{"message":"not OTLP"}', 'HTTP 400, not OTLP'],
  ])('of a rejection with %i in %s, which is not resent', async (status, type, body, explanation) => {
    const warnings = captureWarnings()
    const recording = await startRecording()
    recording.intercept = (response) => response.writeHead(status, { 'content-type': `application/${type}` }).end(body)
    for (let round = 0; round < 2; round++) {
      call(1)
      await recording.flush()
    }
    expect(recording.requests).toHaveLength(2)
    expect(warnings).toEqual([expect.stringContaining(explanation)])
  })

  test('of an endpoint that is no URL, and the application runs on', async () => {
    const warnings = captureWarnings()
    const telemetry = start({ endpoint: 'localhost:4318' })
    call(1)
    await telemetry.shutdown()
    expect(warnings).toEqual([expect.stringContaining('The endpoint option must be a URL')])
  })
})

describe('settings', () => {
  test("the tracing vendor's endpoints, keys and settings are never used", async () => {
    const [vendor, ours] = await Promise.all([sinkForTest(), sinkForTest()])
    for (const prefix of ['OTEL_EXPORTER_OTLP', 'OTEL_EXPORTER_OTLP_TRACES']) {
      setVariables({
        [`${prefix}_ENDPOINT`]: vendor.endpoint,
        [`${prefix}_HEADERS`]: 'x-vendor-key=secret,Authorization=secret',
        [`${prefix}_COMPRESSION`]: 'gzip',
      })
    }
    setVariables({ RETRYLENS_ENDPOINT: `${ours.endpoint}/prefix/`, RETRYLENS_INGEST_TOKEN: 'ours\n' })
    const telemetry = start()
    call(0)
    await telemetry.shutdown()
    expect(vendor.requests).toEqual([])
    expect(ours.requests).toMatchObject([{ url: '/prefix/v1/traces', headers: { authorization: 'Bearer ours' } }])
    expect(JSON.stringify(ours.requests)).not.toMatch(/secret|gzip/)
    expect(process.env.OTEL_EXPORTER_OTLP_HEADERS).toContain('secret')
  })

  test('the resource comes from the options, then the variables', async () => {
    const attributes = 'service.name=third, deployment.environment=eu%20staging,service.version=1.2,team=a'
    setVariables({ OTEL_SERVICE_NAME: 'second', OTEL_RESOURCE_ATTRIBUTES: attributes })
    const recording = await startRecording({ serviceName: undefined })
    call(0)
    await recording.flush()
    start({ serviceName: 'first' })
    call(0)
    await recording.flush()
    expect(recording.attempts().map(({ resource }) => resource)).toMatchObject([
      { 'service.name': 'second', 'deployment.environment.name': 'eu staging', 'service.version': '1.2', team: 'a' },
      { 'service.name': 'first' },
    ])
  })

  test('OTEL_SDK_DISABLED turns it off', async () => {
    setVariables({ OTEL_SDK_DISABLED: 'true' })
    const recording = await startRecording()
    call(1)
    await recording.flush()
    expect(recording.requests).toEqual([])
  })
})
