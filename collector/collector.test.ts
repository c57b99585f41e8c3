import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { context, trace } from '@opentelemetry/api'
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto'
import { resources, tracing } from '@opentelemetry/sdk-node'
import protobuf from 'protobufjs'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { encodeProtobuf } from '../bench/load/encode.ts'
import { DAY_MS } from '../model/time.ts'
import { sql } from '../store/sql.ts'
import { makeAttempt } from '../store/test/open.ts'
import { sharedPath } from '../test/outside.ts'
import { startTestService } from '../test/service.ts'
import { call, fixed, otlpRequest } from '../test/spans.ts'

let service
beforeAll(async () => {
  service = await startTestService()
})
afterAll(() => service.stop())

const PROTOBUF = { 'content-type': 'application/x-protobuf' }
const post = (body, headers) =>
  fetch(`${service.url}/v1/traces`, {
    method: 'POST',
    body,
    headers: { 'content-type': 'application/json', ...headers },
  })
const sequencesOf = async (id) =>
  (await service.get(`/api/v1/sequences?correlationId=${encodeURIComponent(id)}`)).sequences
async function ratesOf(name, more = '') {
  await service.settle()
  return (await service.get(`/api/v1/rates?from=now-200d&to=now%2B2h&service=${name}${more}`)).rows
}

describe('the official exporters', () => {
  async function exportWith(exporter, name, startTime) {
    const ids = {
      spans: 0,
      generateTraceId: () => Buffer.from(name.padEnd(16)).toString('hex'),
      generateSpanId: () => String(++ids.spans).padStart(16, 'a'),
    }
    const provider = new tracing.BasicTracerProvider({
      resource: resources.resourceFromAttributes({
        'service.name': name,
        'deployment.environment': 'prod',
        'service.version': '1.2',
      }),
      spanProcessors: [new tracing.BatchSpanProcessor(exporter)],
      idGenerator: ids,
    })
    const tracer = provider.getTracer('test')
    const parent = tracer.startSpan('not an attempt')
    const emit = (offset, attributes, status) => {
      const span = tracer.startSpan(
        'Zürich 🚀',
        { startTime: [startTime + offset, 123_456_789], attributes },
        trace.setSpan(context.active(), parent),
      )
      if (status) span.setStatus(status)
      span.end([startTime + offset, 223_456_789])
    }
    const common = {
      'server.address': 'api.example.com',
      'retry.correlation_id': 1042,
      'retry.idempotent': false,
      'user.email': 'a@example.com',
    }
    emit(
      0,
      { ...common, 'retry.attempt': 1, 'http.response.status_code': 503, 'retry.retry_after_ms': 1_500_000_000 },
      { code: 2, message: 'naïve ☃' },
    )
    emit(1, { ...common, 'retry.attempt': 2, 'retry.backoff_ms': 900.25 })
    emit(1, { ...common, 'retry.attempt': 2, 'retry.copy': true })
    parent.end()
    await provider.shutdown()
  }

  test('give the same rows as JSON and as protobuf, with and without gzip', async () => {
    const [url, startTime] = [`${service.url}/v1/traces`, Math.floor(Date.now() / 1000) - 5]
    await exportWith(new JsonExporter({ url }), 'json', startTime)
    await exportWith(new JsonExporter({ url, compression: 'gzip' }), 'json-gzip', startTime)
    await exportWith(new ProtobufExporter({ url }), 'proto', startTime)
    await exportWith(new ProtobufExporter({ url, compression: 'gzip' }), 'proto-gzip', startTime)

    await service.settle()
    const rows = await service.store.reads.query(sql`
      SELECT * EXCEPT (service, trace_id, own_sequence_id), count() AS copies FROM attempts WHERE environment = 'prod' GROUP BY ALL`)
    expect(rows.map(({ copies }) => copies)).toEqual([4, 4])
    expect(JSON.stringify(rows)).not.toContain('a@example.com')
    const sequences = await sequencesOf('1042')
    expect(sequences).toHaveLength(4)
    expect(sequences[0]).toMatchObject({
      environment: 'prod',
      dependency: 'api.example.com',
      operation: 'Zürich 🚀',
      outcome: 'success',
      idempotent: false,
      attempts: [
        {
          attempt: 1,
          outcome: 'retry',
          errorClass: 'unknown',
          errorMessage: 'naïve ☃',
          statusCode: 503,
          durationMs: 100,
          backoffMs: 0,
        },
        { attempt: 2, outcome: 'success', errorClass: null, backoffMs: 900.25 },
      ],
    })
  })
})

const shared = sharedPath('otlp')
test.skipIf(!shared)('every public OTLP file is accepted and adds nothing', async () => {
  const stored = () => service.settle().then(() => service.store.reads.query(sql`SELECT count() AS rows FROM attempts`))
  const before = await stored()
  const files = readdirSync(shared, { recursive: true }).filter((name) => /\.(json|pb)$/.test(name))
  expect(files.length).toBeGreaterThan(5)
  for (const name of files) {
    const isJson = name.endsWith('.json')
    const answer = await post(readFileSync(join(shared, name)), isJson ? {} : PROTOBUF)
    expect([name, answer.status, await answer.text()]).toEqual([name, 200, isJson ? '{}' : ''])
  }
  expect(await stored()).toEqual(before)
})

describe('collecting', () => {
  test('a request sent twice, the second time among other spans, counts once everywhere', async () => {
    const spans = call(2, { service: 'twice', correlationId: 'twice' })
    await service.send(spans)
    await service.settle()
    await service.send([{ service: 'twice' }, ...spans, ...spans])
    expect(await ratesOf('twice')).toMatchObject([
      { attempts: 4, calls: 2, retries: 2, recovered: 1, retryRate: 0.5, amplification: 2 },
    ])
    expect(await sequencesOf('twice')).toMatchObject([{ attemptCount: 3 }])
  })

  test('what is acknowledged is in sequences at once, and reaches rates by itself', async () => {
    await service.send([{ service: 'fresh', correlationId: 'fresh' }])
    expect(await sequencesOf('fresh')).toHaveLength(1)
    await vi.waitFor(
      async () => expect((await service.get('/api/v1/rates?service=fresh')).rows[0].attempts).toBe(1),
      20_000,
    )
  })

  test('spans on 101 days, and one far ahead, cost the current one nothing', async () => {
    const days = Array.from({ length: 101 }, (_, day) => ({ service: 'days', time: Date.now() - (day + 0.5) * DAY_MS }))
    const answer = await (
      await service.send([...days, { service: 'days', time: Date.now() + 2 * 3_600_000 }, { service: 'days' }])
    ).json()
    expect(answer.partialSuccess).toEqual({
      rejectedSpans: '72',
      errorMessage: expect.stringMatching(/retention.*an hour ahead/),
    })
    expect(await ratesOf('days')).toMatchObject([{ attempts: 31 }])
  })

  test('times and ints as strings or numbers, and IDs in upper case, are the same span', async () => {
    const span = fixed({
      service: 'forms',
      traceId: 'ab'.repeat(16),
      spanId: 'cd'.repeat(8),
      correlationId: 7,
      raw: { startTimeUnixNano: `${Date.now()}123457` },
    })
    const text = JSON.stringify(otlpRequest([span])).replace('"intValue":7', '"intValue":9007199254740993')
    await post(text.replace(/"intValue":(\d+)/g, '"intValue":"$1"'))
    await post(text.replace(/(UnixNano":)"(\d+)"/g, '$1$2').replace(/abab\w+|cdcd\w+/g, (id) => id.toUpperCase()))
    await post(`\uFEFF${text}`)
    expect(await ratesOf('forms')).toMatchObject([{ attempts: 1 }])
    expect(await sequencesOf('9007199254740993')).toMatchObject([{ traceId: span.traceId, attemptCount: 1 }])
  })

  test.each([
    ['traceId', { traceId: Buffer.alloc(16, 7).toString('base64') }],
    ['spanId', { spanId: '0'.repeat(16) }],
    ['retry.attempt', { attempt: 0 }],
    ['retry.attempt', { attempt: 'first' }],
    ['retry.count', { count: -3 }],
    ['startTimeUnixNano', { raw: { startTimeUnixNano: 'noon' } }],
  ])('a bad %s is named, and its neighbour is kept', async (field, bad) => {
    const good = fixed()
    const { partialSuccess } = await (await service.send([bad, good])).json()
    expect(partialSuccess).toEqual({ rejectedSpans: '1', errorMessage: expect.stringContaining(field) })
    expect(await sequencesOf(good.traceId)).toHaveLength(1)
  })

  test('an unknown outcome is a warning, and the status decides', async () => {
    const { partialSuccess } = await (await service.send([{ outcome: 'RETRY', correlationId: 'warned' }])).json()
    expect(partialSuccess).toEqual({ rejectedSpans: '0', errorMessage: expect.stringContaining('retry.outcome') })
    expect(await sequencesOf('warned')).toMatchObject([{ outcome: 'failure' }])
  })

  test('a span that ends before it starts lasts 0', async () => {
    await service.send([{ durationMs: -5, correlationId: 'backwards' }])
    expect(await sequencesOf('backwards')).toMatchObject([{ attempts: [{ durationMs: 0 }] }])
  })

  test('half an emoji is repaired, whether it came so or our limit cut it', async () => {
    await service.send(
      ['cut \ud83d', `${'x'.repeat(1023)}😀`, 'whole 😀'].map((message, index) => ({
        message,
        outcome: 'failure',
        correlationId: 'emoji',
        time: Date.now() - 9 + index,
      })),
    )
    expect((await sequencesOf('emoji')).map(({ attempts }) => attempts[0].errorMessage)).toEqual([
      'cut \ufffd',
      `${'x'.repeat(1023)}\ufffd`,
      'whole 😀',
    ])
  })

  test('a span 90 s late joins its own bucket', async () => {
    const time = Math.floor((Date.now() - 90_000) / 10_000) * 10_000
    await service.send([{ service: 'late', time }, { service: 'late' }])
    await service.settle()
    await service.send([{ service: 'late', time: time + 9999 }])
    const { rows } = await service.settle().then(() => service.get('/api/v1/rates?service=late&step=10s'))
    expect(rows).toMatchObject([{ time: new Date(time).toISOString(), attempts: 2 }, { attempts: 1 }])
  })

  test('a summary counts N times and is in no sequence', async () => {
    await service.send([
      { service: 'folded', count: 40, correlationId: 'folded' },
      { service: 'folded', count: 2, attempt: 3, outcome: 'gave_up', stopReason: 'quota' },
    ])
    expect(await ratesOf('folded')).toMatchObject([
      { attempts: 42, calls: 40, failed: 2, stopReasons: { quota: 2 }, durationMs: null },
    ])
    expect(await sequencesOf('folded')).toEqual([])
    expect((await service.get('/api/v1/sequences?service=folded')).sequences).toEqual([])
  })

  test('100,000 operation names leave bounded series and whole totals, and the service is named', async () => {
    for (let from = 0; from < 100_000; from += 10_000) {
      const batch = Array.from({ length: 10_000 }, (_, index) =>
        makeAttempt({
          service: 'users',
          operation: `/users/${from + index}`,
          traceId: 'e'.repeat(32),
          spanId: String(from + index + 1).padStart(16, '0'),
        }),
      )
      expect((await post(encodeProtobuf(batch).bytes, PROTOBUF)).status).toBe(200)
    }
    const rows = await ratesOf('users', '&groupBy=operation')
    expect(rows).toHaveLength(1001)
    expect(rows.find(({ operation }) => operation === '(other)').attempts).toBe(99_000)
    expect(await ratesOf('users')).toMatchObject([{ attempts: 100_000 }])
    expect((await service.get('/api/v1/status')).warnings).toContainEqual({
      kind: 'series',
      text: expect.stringMatching(/^users /),
    })
  })

  test('a secret in an error text or a name is in no row', async () => {
    await service.send([
      {
        outcome: 'failure',
        correlationId: 'leak',
        operation: 'GET /x?token=S3CRET',
        message: 'https://user:S3CRET@host/x?sig=S3CRET and Bearer S3CRET',
      },
    ])
    await service.settle()
    const rows = await service.store.reads.query(sql`SELECT * FROM attempts WHERE correlation_id = 'leak'`)
    expect(rows).toHaveLength(1)
    expect(JSON.stringify(rows)).not.toContain('S3CRET')
  })
})

describe('the protocol', () => {
  const { root } = protobuf.parse(
    'syntax = "proto3"; message Pair { int32 number = 1; string text = 2; } message Answer { Pair partial = 1; }',
  )
  const decoded = async (type, answer) => root.lookupType(type).decode(Buffer.from(await answer.arrayBuffer()))

  test('protobuf gets its partial success and its failure as protobuf', async () => {
    const partly = await post(encodeProtobuf([makeAttempt({ spanId: 'abcd' }), makeAttempt()]).bytes, PROTOBUF)
    expect([partly.status, partly.headers.get('content-type')]).toEqual([200, PROTOBUF['content-type']])
    expect((await decoded('Answer', partly)).partial).toMatchObject({
      number: 1,
      text: expect.stringContaining('spanId'),
    })
    const refused = await post(Buffer.from([0x0a, 0x7f, 1]), PROTOBUF)
    expect([refused.status, refused.headers.get('content-type')]).toEqual([400, PROTOBUF['content-type']])
    expect(await decoded('Pair', refused)).toMatchObject({ number: 3, text: expect.stringContaining('protobuf') })
  })

  test.each([
    [200, '{}', {}],
    [200, '', PROTOBUF],
    [200, '{"resourceSpans":[{"future":1}]}', { 'content-type': 'Application/JSON; charset=utf-8' }],
    [400, '{"resourceSpans":', {}],
    [400, '{"resourceSpans":{}}', {}],
    [400, '{"resource_spans":[]}', {}],
    [400, '{}', { 'content-encoding': 'gzip' }],
    [415, '{}', { 'content-encoding': 'br' }],
    [415, '{}', { 'content-type': 'text/plain' }],
  ])('%i for %j with %j', async (status, body, headers) => {
    const answer = await post(body, headers)
    expect(answer.status).toBe(status)
    if (status !== 200) expect(await answer.json()).toEqual({ code: 3, message: expect.any(String) })
  })

  test('GET is 405', async () => {
    const answer = await fetch(`${service.url}/v1/traces`)
    expect([answer.status, answer.headers.get('allow')]).toEqual([405, 'POST'])
  })

  test('64 MiB is accepted, and a byte more is 413: plain, streamed or compressed', async () => {
    const padded = (size) => Buffer.alloc(size, ' ').fill('{}', 0, 2)
    const tooLarge = padded(2 ** 26 + 1)
    expect((await post(gzipSync(padded(2 ** 26)), { 'content-encoding': 'gzip' })).status).toBe(200)
    expect((await post(gzipSync(tooLarge), { 'content-encoding': 'gzip' })).status).toBe(413)
    expect((await post(tooLarge)).status).toBe(413)
    const streamed = await fetch(`${service.url}/v1/traces`, {
      method: 'POST',
      body: new Blob([tooLarge]).stream(),
      duplex: 'half',
      headers: PROTOBUF,
    })
    expect(streamed.status).toBe(413)
  })
})
