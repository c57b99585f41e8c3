import { expect } from 'vitest'
import { gaveUp, retried, success, testCases } from '../../libraries/run.ts'

const recovered = (fields = {}) => [retried(fields), retried({ attempt: 2 }), success({ ...fields, attempt: 3 })]
const S3 = `
  import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3'
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' }
  const get = (Key, options) =>
    new S3Client({ endpoint: url, forcePathStyle: true, region: 'us-east-1', credentials, ...options })
      .send(new GetObjectCommand({ Bucket: 'files', Key }))
      .then(({ Body }) => Body.transformToString())
`
const LANGCHAIN = `
  import { ChatOpenAI } from '@langchain/openai'
  const model = new ChatOpenAI({ apiKey: 'dummy', maxRetries: 2, configuration: { baseURL: url } })
`
const RETRY = `
  import retry from 'retry'
  const loop = (work, options) => new Promise((resolve) => {
    const operation = retry.operation({ retries: 2, minTimeout: 5, factor: 1, ...options })
    operation.attempt((number) => work(operation, number, resolve))
  })
`
const BY_REQUEST = { operation: 'GET /things/{id}', dependency: expect.stringMatching(/^127.0.0.1:\d+$/) }

testCases(
  {
    'a region redirect that S3 follows is no failure': [
      `${S3} await get('elsewhere-1', { followRegionRedirects: true })`,
      [success({ statusCode: 301 }), success({ statusCode: 200 })],
    ],
    "S3's 304 is no failure": [`${S3} await get('unchanged-1').catch(ignore)`, [success({ statusCode: 304 })]],
    "LangChain's retries are one call": [
      `${LANGCHAIN} await model.invoke('flaky-1')`,
      recovered({ operation: 'POST /chat/completions' }),
    ],
    "LangChain's requests are nested in an attempt around them": [
      `${LANGCHAIN} import { observe } from '@retrylens/sdk'
       await observe({ operation: 'ask', dependency: 'assistant' }, (attempt) => attempt(() => model.invoke('flaky-1')))`,
      [success({ operation: 'ask' }), ...recovered({ parentSequenceId: expect.any(String) })],
    ],
    'retry, told of every ending': [
      `${RETRY} await loop((operation, number, done) => operation.retry(number < 3 ? new Error('busy') : null) || done())`,
      [
        retried({ library: 'retry', libraryVersion: '0.13.1', maxAttempts: 3 }),
        retried({ plannedBackoffMs: 5 }),
        success(),
      ],
    ],
    'retry, told only of failures': [
      `${RETRY} await loop((operation, number, done) => (number < 3 ? operation.retry(new Error('busy')) : done()))`,
      recovered(),
    ],
    'retry, around requests, of which it hears of some': [
      `${RETRY}
       const load = (id) => loop(async (operation, _, done) => {
         const response = await fetch(url + '/things/' + id)
         await response.text()
         if (response.status < 500 || !operation.retry(new Error('failed'))) done()
       })
       for (const id of ['flaky-1', 'bad-1', 'down-1']) await load(id)`,
      [
        ...recovered(BY_REQUEST),
        gaveUp('permanent', { statusCode: 400 }),
        retried(),
        retried(),
        gaveUp('max_attempts'),
      ],
    ],
    'retry leaves a thenable that its work returns alone': [
      `${RETRY} await loop((operation, _, done) => (done(operation.retry()), { then: () => process.exit(1) }))`,
      [success()],
    ],
    'retry, out of time or stopped': [
      `${RETRY}
       await loop((operation, _, done) => setTimeout(() => done(operation.retry(new Error('slow'))), 20), { maxRetryTime: 1 })
       await loop((operation, _, done) => (operation.retry(new Error('busy')), done(operation.stop())))`,
      [gaveUp('time_budget'), gaveUp('unknown')],
    ],
    'promise-retry counts once, with its arguments in either order': [
      `import promiseRetry from 'promise-retry'
       const options = { retries: 2, minTimeout: 1 }
       await promiseRetry((again, number) => number < 3 && again(new RangeError('busy')), options)
       await promiseRetry(options, (again) => fetch(url + '/things/flaky-1').then(({ ok }) => ok || again()))`,
      [retried({ library: 'promise-retry', errorType: 'RangeError' }), retried(), success(), ...recovered(BY_REQUEST)],
    ],
  },
  import.meta.dirname,
)
