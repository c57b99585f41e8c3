import aws from '@aws-sdk/client-dynamodb/package.json' with { type: 'json' }
import got from 'got'
import { VERSION } from 'openai/version'
import { expect, test } from 'vitest'
import { gaveUp, retried, startStage, success, testCases } from './run.ts'

/** Version 4 fetches with node-fetch, whose bodies cannot be read beside the client. */
const UNPAID = VERSION.startsWith('4.') ? 'throttle' : 'permanent'
const TIMEOUT = { errorClass: 'timeout' }

const AXIOS = `
  import axios from 'axios'
  import axiosRetry from 'axios-retry'
  const api = axios.create({ baseURL: url })
`
const ABORT = `
  const controller = new AbortController()
  const { signal } = controller
  const abortSoon = () => void setTimeout(setImmediate, 300, () => controller.abort())
`

testCases({
  "p-retry's AbortError is a permanent stop, with the original error": [
    `import pRetry, { AbortError } from 'p-retry'
     await pRetry(function refuse() { throw new AbortError(new RangeError('no')) }).catch(ignore)`,
    [gaveUp('permanent', { errorType: 'RangeError', operation: 'refuse', maxAttempts: 11 })],
  ],
  'p-retry out of time stops with time_budget': [
    `import pRetry from 'p-retry'
     const slow = () => new Promise((_, reject) => setTimeout(reject, 50, new Error('slow')))
     await pRetry(slow, { maxRetryTime: 10 }).catch(ignore)`,
    [gaveUp('time_budget')],
  ],
  'p-retry stopped by a hook of the application gives no reason': [
    `import pRetry from 'p-retry'
     await pRetry(() => Promise.reject(new Error('odd')), { onFailedAttempt() { throw new Error('stop') } }).catch(ignore)`,
    [gaveUp('unknown', { errorClass: 'unknown' })],
  ],
  'a loop that returns a failed response has failed': [
    `import pRetry from 'p-retry'
     await pRetry(() => fetch(url + '/down-1'))`,
    [gaveUp('unknown', { statusCode: 500 })],
  ],
  "async-retry's bail is a permanent stop": [
    `import retry from 'async-retry'
     await retry(async (bail) => { await null; bail(new RangeError('no')) }).catch(ignore)`,
    [gaveUp('permanent', { errorType: 'RangeError' })],
  ],
  'async-retry goes on when the work throws after bail, and so does the record': [
    `import retry from 'async-retry'
     const work = (bail) => { bail(new Error('no')); throw new Error('no') }
     await retry(work, { retries: 1, minTimeout: 1 }).catch(ignore)`,
    [retried(), gaveUp('max_attempts')],
  ],
  'cockatiel retries a result, inside other policies, and still tells its listeners': [
    `import { retry, handleWhenResult, wrap, noop } from 'cockatiel'
     const policy = retry(handleWhenResult((n) => n < 1), { maxAttempts: 5 })
     let told = 0
     policy.onRetry(() => told++)
     const count = () => wrap(noop, policy).execute(({ attempt }) => attempt)
     if (await count() !== 1 || told !== 1) throw new Error('changed')`,
    [retried({ maxAttempts: 6, operation: 'count' }), success({ plannedBackoffMs: 0 })],
  ],
  "cockatiel's timeout policy is a timeout": [
    `import { retry, handleAll, wrap, timeout, TimeoutStrategy } from 'cockatiel'
     const policy = wrap(retry(handleAll, { maxAttempts: 1 }), timeout(10, TimeoutStrategy.Aggressive))
     await policy.execute(() => new Promise(ignore)).catch(ignore)`,
    [retried(TIMEOUT), gaveUp('max_attempts', TIMEOUT)],
  ],
  "the caller's abort is no timeout, though cockatiel words it as one": [
    `import { retry, handleAll, wrap, timeout, TimeoutStrategy } from 'cockatiel' ${ABORT}
     const policy = wrap(retry(handleAll, { maxAttempts: 1 }), timeout(60000, TimeoutStrategy.Aggressive))
     await policy.execute(() => new Promise(abortSoon), signal).catch(ignore)`,
    [gaveUp('aborted', { errorClass: 'unknown' })],
  ],
  'a loop is named after its work where the stack cannot be read': [
    `import pRetry from 'p-retry'
     Object.freeze(Error)
     const caller = () => pRetry(function work() {})
     await caller()`,
    [success({ operation: 'work' })],
  ],
  "axios-retry's defaults resend a POST at once": [
    `${AXIOS} axiosRetry(api)
     await api.post('/reset-1', {})`,
    [retried({ idempotent: false, operation: 'POST /{id}', maxAttempts: 4 }), success({ plannedBackoffMs: 0 })],
  ],
  "axios-retry sees what the application's interceptors add, whatever they return": [
    `${AXIOS}
     api.interceptors.request.use((config) => { config.headers['Idempotency-Key'] = 'k'; return config })
     axiosRetry(api)
     api.interceptors.response.use((response) => response.data, () => Promise.reject('plain'))
     await api.post('/down-1', {}).catch(ignore)`,
    [gaveUp('unknown', { idempotent: true, statusCode: 500 })],
  ],
  "axios-retry leaves the error's config as it was, and resending it is a new call": [
    `${AXIOS} axiosRetry(api, { retries: 1 })
     const error = await api.get('/down-1').catch((error) => error)
     if (String(error.config.adapter) !== String(api.defaults.adapter)) throw new Error('changed')
     await api({ ...error.config, url: '/ok-1' })`,
    [retried(), gaveUp('max_attempts'), success({ attempt: 1 })],
  ],
  'got does not retry a POST': [
    `import got from 'got'
     await got.post(url + '/down-1').catch(ignore)`,
    [gaveUp('not_idempotent', { idempotent: false })],
  ],
  "got's pages are calls of their own": [
    `import got from 'got'
     await got.paginate.all(url + '/page-0', { pagination: { transform: (response) => [response.body] } })`,
    [success({ attempt: 1 }), success({ attempt: 1 }), success({ attempt: 1 })],
  ],
  'got retries a body that is cut off': [
    `await (await client('got'))('cut-1')`,
    [retried({ errorClass: 'transient' }), success({ statusCode: 200 })],
  ],
  "got's streams are recorded, read to the end or failed": [
    `import { text } from 'node:stream/consumers'
     import got from 'got'
     await text(got.stream(url + '/ok-1'))
     await text(got.stream(url + '/bad-1')).catch(ignore)`,
    [success({ statusCode: 200 }), gaveUp('permanent')],
  ],
  "ky's own timeout is a timeout": [
    `import ky from 'ky'
     await ky(url + '/slow-1', { timeout: 1000, retry: { retryOnTimeout: true, delay: () => 1 } })`,
    [retried(TIMEOUT), success()],
  ],
  'ky does not retry a POST, and its rejection can be caught through a shortcut': [
    `import ky from 'ky'
     await ky.post(url + '/down-1').json().catch(ignore)`,
    [gaveUp('not_idempotent')],
  ],
  'ky aborted while it waits': [
    `import ky from 'ky' ${ABORT}
     await ky(url + '/down-1', { signal, retry: { delay: () => (abortSoon(), 60000) } }).catch(ignore)`,
    [gaveUp('aborted', { statusCode: 500 })],
  ],
  'undici under fetch': [
    `import undici from 'undici'
     const dispatcher = new undici.RetryAgent(new undici.Agent(), { minTimeout: 1 })
     await (await undici.fetch(url + '/flaky-1', { dispatcher })).text()
     if (!(dispatcher instanceof undici.RetryAgent)) throw new Error('changed')
     await dispatcher.close()`,
    [retried({ maxAttempts: 6 }), retried(), success({ statusCode: 200 })],
  ],
  'gaxios has a lower limit for failures without a response': [
    `import { request } from 'gaxios'
     await request({ url: url + '/reset-1', retryConfig: { noResponseRetries: 0 } }).catch(ignore)`,
    [gaveUp('max_attempts')],
  ],
  "DynamoDB's 400 is a throttle": [
    `await (await client('aws-sdk'))('capacity-1')`,
    [retried({ errorClass: 'throttle', statusCode: 400, quotaCapacity: 500 }), success()],
  ],
  "openai's own timeout is a timeout, and a POST is not known to be unsafe": [
    `import OpenAI from 'openai'
     await new OpenAI({ baseURL: url, apiKey: 'dummy', timeout: 1000 }).chat.completions.create({ model: 'slow-1' })`,
    [retried({ ...TIMEOUT, idempotent: undefined, operation: 'POST /chat/completions' }), success()],
  ],
  'openai aborted': [
    `import OpenAI from 'openai' ${ABORT}
     const hanging = (...args) => (abortSoon(), fetch(...args))
     await new OpenAI({ baseURL: url, apiKey: 'dummy', fetch: hanging }).models.retrieve('stuck-1', { signal }).catch(ignore)`,
    [gaveUp('aborted')],
  ],
  'a body that breaks under ky is a failed attempt, however it is read': [
    `import ky from 'ky'
     await ky(url + '/cut-1').json().catch(ignore)
     await (await ky(url + '/cut-2')).json().catch(ignore)`,
    [1, 2].map(() => ({ outcome: 'gave_up', errorClass: 'transient', library: 'ky' })),
  ],
  'a loop around got with its retries off is one call': [
    `import got from 'got'
     while (!(await got(url + '/flaky-1', { retry: { limit: 0 } }).catch(ignore))) await new Promise((r) => setTimeout(r, 5))`,
    [retried(), retried({ attempt: 2 }), success({ attempt: 3 })],
  ],
  'a loop around openai with its retries off is one call': [
    `import OpenAI from 'openai'
     const { models } = new OpenAI({ baseURL: url, apiKey: 'dummy', maxRetries: 0 })
     while (!(await models.retrieve('flaky-1').catch(ignore))) await new Promise((r) => setTimeout(r, 5))`,
    [retried(), retried({ attempt: 2 }), success({ attempt: 3 })],
  ],
  "openai's three answers of an unpaid bill have one class": [
    `await (await client('openai'))('unpaid-1').catch(ignore)`,
    [1, 2, 3].map((attempt) => ({ attempt, errorClass: UNPAID })),
  ],
  "an error's text loses the key that the operation hides": [
    `import got from 'got'
     const beforeError = [(error) => Object.assign(error, { message: 'k7Qz9 of ada@example.com: GET ' + error.options.url })]
     await got(url + '/keys/k7Qz9', { hooks: { beforeError } }).catch(ignore)
     await got(url + '/keys/k7Qz9').catch(ignore)`,
    [1, 2].map(() => ({ operation: 'GET /keys/{id}', errorMessage: expect.not.stringMatching(/k7Qz9|ada@/) })),
  ],
})

test.concurrent.for([
  'new undici.RetryAgent(new undici.Pool(url, { connections: 2 }), options)',
  'new undici.Client(url).compose(undici.interceptors.retry(options))',
])('requests without an origin are named after the host of %s', async (dispatcher, context) => {
  const { sink, upstream, program } = await startStage(context)
  const { warnings } = await program(`
    import undici from 'undici'
    const options = { minTimeout: 1 }
    const dispatcher = ${dispatcher}
    const send = async (_, n) => (await dispatcher.request({ method: 'GET', path: '/things/flaky-' + n })).body.text()
    await Promise.all(Array.from({ length: 10 }, send))
    await dispatcher.close()
  `)
  context.expect(warnings).toEqual([])
  context.expect(sink.attempts({ dependency: upstream.host, operation: 'GET /things/{id}' })).toHaveLength(30)
})

test.concurrent('an AWS client that has used up its quota stops with quota, and shows its level', async (context) => {
  const { sink, upstream, program } = await startStage(context)
  await program(`
    import { DescribeTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb'
    const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' }
    const dynamo = new DynamoDBClient({ endpoint: url, region: 'us-east-1', credentials, maxAttempts: 3 })
    const send = (_, n) => dynamo.send(new DescribeTableCommand({ TableName: 'down-' + n })).catch(ignore)
    await Promise.all(Array.from({ length: 120 }, send))
  `)
  const cutShort = Array.from({ length: 120 }, (_, n) => upstream.requestsOf(`down-${n}`)).filter(
    ({ length }) => length < 3,
  )
  const stopped = sink.attempts({ stopReason: 'quota' })
  context.expect(sink.figures()).toMatchObject({ calls: 120, failed: 120, attempts: upstream.log.length })
  context.expect(stopped).toHaveLength(cutShort.length)
  for (const { quotaAvailable, quotaCapacity } of stopped) {
    context.expect(quotaAvailable).toBeLessThan(14)
    context.expect(quotaCapacity).toBe(500)
  }
  // Older releases make a new quota for every call, which never runs out.
  const [, minor] = aws.version.split('.').map(Number)
  if (minor > 1100) context.expect(stopped.length).toBeGreaterThan(0)
})

test.concurrent('counts stay exact with nothing sampled', async (context) => {
  const { sink, program } = await startStage(context)
  const source = `
    const send = await client('got')
    await Promise.all([send('flaky-1'), ...Array.from({ length: 40 }, (_, n) => send('ok-' + n))])`
  await program(source, { OTEL_TRACES_SAMPLER: 'always_off' })
  context.expect(sink.figures()).toMatchObject({ calls: 41, attempts: 43, recovered: 1 })
  context.expect(sink.sequences().map(({ length }) => length)).toEqual([3])
})

// With a cache, a request of version 11 never ends on this Node.
if ('signal' in got.defaults.options) {
  testCases({
    "got's cache hits are no attempts": [
      `import got from 'got'
     const cache = new Map()
     for (let call = 0; call < 5; call++) await got(url + '/cached-1', { cache })`,
      [success({ count: undefined })],
    ],
  })
}
