import Anthropic from '@anthropic-ai/sdk'
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb'
import * as grpc from '@grpc/grpc-js'
import axios from 'axios'
import got from 'got'
import ky from 'ky'
import OpenAI from 'openai'
import protobuf from 'protobufjs'
import Stripe from 'stripe'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { closedEndpoint } from '../../test/program.ts'
import { type Step, startUpstream } from '../../test/upstream.ts'
import { classifyError } from './index.ts'

vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true')

const clients = {
  axios: (url: string, timeout: number) => axios.get(url, { timeout, proxy: false }),
  got: (url: string, request: number) => got(url, { retry: { limit: 0 }, timeout: { request } }),
  ky: (url: string, timeout: number) => ky(url, { retry: 0, timeout }),
  openai: (baseURL: string, timeout: number) =>
    new OpenAI({ baseURL, apiKey: 'dummy', maxRetries: 0, timeout }).models.list(),
  stripe: (url: string, timeout: number) =>
    new Stripe('sk_test_dummy', {
      host: '127.0.0.1',
      port: new URL(url).port,
      protocol: 'http',
      maxNetworkRetries: 0,
      telemetry: false,
      timeout,
    }).customers.list(),
  aws: (endpoint: string, requestTimeout: number) =>
    new DynamoDBClient({
      endpoint,
      region: 'us-east-1',
      defaultsMode: 'standard',
      credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
      maxAttempts: 1,
      requestHandler: { requestTimeout, throwOnRequestTimeout: true },
    }).send(new ListTablesCommand({})),
}

async function failureOf(client: keyof typeof clients, step: Step | 'refused') {
  const url = step === 'refused' ? await closedEndpoint() : (await startUpstream([step])).url
  return clients[client](url, step === 'hang' ? 100 : 20_000).then(() => undefined, classifyError)
}

describe.each(Object.keys(clients) as (keyof typeof clients)[])('%s', (client) => {
  const json = { error: { message: 'no' } }
  test.each<[Step | 'refused', object]>([
    [
      { status: 503, json },
      { errorClass: 'transient', statusCode: 503, neverApplied: false },
    ],
    [
      { status: 429, json, headers: { 'retry-after': '2' } },
      { errorClass: 'throttle', retryAfterMs: 2000 },
    ],
    [
      { status: 401, json },
      { errorClass: 'permanent', statusCode: 401 },
    ],
    ['reset', { errorClass: 'transient', neverApplied: false }],
    ['refused', { errorClass: 'transient', errorType: 'ECONNREFUSED', neverApplied: true }],
    ['hang', { errorClass: 'timeout', neverApplied: false }],
  ])('%j', async (step, expected) => expect(await failureOf(client, step)).toMatchObject(expected))
})

test("DynamoDB's 400 can be a throttle", async () => {
  const answer = (type: string) => ({ status: 400, json: { __type: `com.amazonaws.dynamodb.v20120810#${type}` } })
  const errorType = 'ProvisionedThroughputExceededException'
  expect(await failureOf('aws', answer(errorType))).toMatchObject({ errorClass: 'throttle', errorType })
  expect(await failureOf('aws', answer('ValidationException'))).toMatchObject({ errorClass: 'permanent' })
})

test.each(['openai', 'axios', 'got'] as const)('an unpaid bill is permanent through %s', async (client) => {
  const step = { status: 429, json: { error: { code: 'insufficient_quota' } } }
  expect(await failureOf(client, step)).toMatchObject({ errorClass: 'permanent', errorType: 'insufficient_quota' })
})

test("Stripe's own advice is taken", async () => {
  const step = (status: number, advice: string) => ({
    status,
    headers: { 'stripe-should-retry': advice },
    json: { error: {} },
  })
  expect(await failureOf('stripe', step(409, 'true'))).toMatchObject({ errorClass: 'transient' })
  expect(await failureOf('stripe', step(500, 'false'))).toMatchObject({ errorClass: 'permanent' })
})

describe("an error inside a 200's stream", () => {
  const streaming = (text: string) => ({
    apiKey: 'dummy',
    baseURL: 'http://127.0.0.1:1',
    fetch: async () => new Response(text, { headers: { 'content-type': 'text/event-stream' } }),
  })
  const failureIn = (stream: AsyncIterable<unknown>) => stream[Symbol.asyncIterator]().next().catch(classifyError)

  test.each([
    ['overloaded_error', 'transient'],
    ['rate_limit_error', 'throttle'],
    ['invalid_request_error', 'permanent'],
  ])("Anthropic's %s is %s", async (errorType, errorClass) => {
    const client = new Anthropic(streaming(`event: error\ndata: {"type":"error","error":{"type":"${errorType}"}}\n\n`))
    const stream = await client.messages.create({ model: 'm', max_tokens: 1, messages: [], stream: true })
    expect(await failureIn(stream)).toMatchObject({ errorClass, errorType })
  })

  test("OpenAI's server_error is transient", async () => {
    const client = new OpenAI(streaming('data: {"error":{"type":"server_error"}}\n\n'))
    const stream = await client.chat.completions.create({ model: 'm', messages: [], stream: true })
    expect(await failureIn(stream)).toMatchObject({ errorClass: 'transient' })
  })
})

describe('gRPC', () => {
  const same = (bytes: Buffer) => bytes
  function call(port: number) {
    const client = new grpc.Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), {
      'grpc.enable_http_proxy': 0,
    })
    onTestFinished(() => client.close())
    return new Promise((resolve) => client.makeUnaryRequest('/t/m', same, same, Buffer.alloc(0), resolve)).then(
      classifyError,
    )
  }
  async function failWith(code: grpc.status, trailers: Record<string, string | Buffer> = {}, details = 'no') {
    const server = new grpc.Server()
    const metadata = new grpc.Metadata()
    for (const [key, value] of Object.entries(trailers)) metadata.set(key, value)
    const handler: grpc.handleUnaryCall<Buffer, Buffer> = (_call, done) => done({ code, details, metadata })
    server.register('/t/m', handler, same, same, 'unary')
    onTestFinished(() => server.forceShutdown())
    const credentials = grpc.ServerCredentials.createInsecure()
    return call(
      await new Promise((resolve) => server.bindAsync('127.0.0.1:0', credentials, (_, port) => resolve(port))),
    )
  }

  test.each([
    ['UNAVAILABLE', 'transient'],
    ['DEADLINE_EXCEEDED', 'timeout'],
    ['RESOURCE_EXHAUSTED', 'throttle'],
    ['UNAUTHENTICATED', 'permanent'],
    ['INVALID_ARGUMENT', 'permanent'],
  ] as const)('%s is %s', async (errorType, errorClass) => {
    expect(await failWith(grpc.status[errorType])).toMatchObject({ errorClass, errorType, neverApplied: false })
  })

  test('pushback is a hint, or when negative a refusal', async () => {
    expect(await failWith(14, { 'grpc-retry-pushback-ms': '750' })).toMatchObject({ retryAfterMs: 750 })
    expect(await failWith(14, { 'grpc-retry-pushback-ms': '-1' })).toMatchObject({ errorClass: 'permanent' })
  })

  test('RetryInfo is a hint', async () => {
    const { root } = protobuf.parse(`syntax = "proto3";
      message Duration { int64 seconds = 1; int32 nanos = 2; }
      message RetryInfo { Duration delay = 1; }
      message Any { string url = 1; RetryInfo value = 2; }
      message Status { int32 code = 1; string message = 2; repeated Any details = 3; }`)
    const info = { url: 'type.googleapis.com/google.rpc.RetryInfo', value: { delay: { seconds: 200, nanos: 5e8 } } }
    const bytes = root
      .lookupType('Status')
      .encode({ code: 8, message: 'no', details: [{ url: 'other' }, info] })
      .finish()
    expect(await failWith(8, { 'grpc-status-details-bin': Buffer.from(bytes) })).toMatchObject({
      retryAfterMs: 200_500,
    })
  })

  test("a refused connection was never applied, unless it was the server's own", async () => {
    expect(await call(Number(new URL(await closedEndpoint()).port))).toMatchObject({
      errorClass: 'transient',
      neverApplied: true,
    })
    const relayed = await failWith(14, {}, 'No connection established. Last error: connect ECONNREFUSED')
    expect(relayed).toMatchObject({ errorClass: 'transient', neverApplied: false })
  })
})
