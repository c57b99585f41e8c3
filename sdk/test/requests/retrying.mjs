// Ways to retry. Each call fails twice and then succeeds.
import { randomUUID } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import http from 'node:http'
import { connect } from 'node:http2'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { DescribeTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb'
import axios from 'axios'
import got from 'got'
import ky from 'ky'
import OpenAI from 'openai'
import pRetry from 'p-retry'
import { Agent, RetryAgent, request } from 'undici'
import { answering, ignore, loop, sleep, viaFetch, viaHttp, viaHttp2, viaUndici } from './helpers.mjs'

const flaky = (url, index) => `${url}/things/flaky-${index}`
const third = (attempt, more) => answering(attempt < 3 ? '503' : '200', more)
const chat = (client, index) =>
  client.chat.completions.create({ model: 'model', messages: [{ role: 'user', content: `flaky-${index}` }] })
const dynamo = (url, maxAttempts) => {
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' }
  // Fifty calls would use up one client's retry quota.
  const client = () => new DynamoDBClient({ endpoint: url, region: 'us-east-1', credentials, maxAttempts })
  return (index) => client().send(new DescribeTableCommand({ TableName: `flaky-${index}` }))
}
const token = (claims) => `Bearer e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.${randomUUID()}`

const finalizers = new FinalizationRegistry((resolve) => resolve())

function collectGarbage() {
  setFlagsFromString('--expose-gc')
  runInNewContext('gc')()
}

/** Answers in its own time and in batches, as a pooled database connection does. */
function pooledQuery() {
  const waiting = []
  setInterval(() => {
    for (const resolve of waiting.splice(0)) resolve()
  }, 10).unref()
  return () => new Promise((resolve) => waiting.push(resolve))
}

function whileAlive(work) {
  const alive = setInterval(() => {}, 1000)
  return work().finally(() => clearInterval(alive))
}

function overHttp2(url, call) {
  const session = connect(url)
  let running = 0
  return (index) => {
    if (running++ === 0) session.ref()
    return call(session, index).finally(() => --running === 0 && session.unref())
  }
}

export default {
  'a loop over fetch': (url) => (index) => loop(() => viaFetch(flaky(url, index))),
  'a loop over axios': (url) => (index) => loop(() => axios.get(flaky(url, index))),
  'a loop over node:http': (url) => (index) => loop(() => viaHttp(flaky(url, index))),
  'a loop over HTTP/2': (url) => overHttp2(url, (session, index) => loop(() => viaHttp2(session, `/flaky-${index}`))),
  'a loop over HTTP/2 streams that are reset': (url) =>
    overHttp2(url, (session, index) => loop(() => viaHttp2(session, '/', { method: 'POST', body: `reset-${index}` }))),
  'a loop over got with its retries off': (url) => (index) =>
    loop(() => got(flaky(url, index), { retry: { limit: 0 } })),
  'a loop over a POST, which got does not retry': (url) => (index) => loop(() => got.post(flaky(url, index))),
  'a loop over openai with its retries off': (url) => {
    const client = new OpenAI({ baseURL: url, apiKey: 'dummy', maxRetries: 0 })
    return (index) => loop(() => chat(client, index))
  },
  openai: (url) => {
    const client = new OpenAI({ baseURL: url, apiKey: 'dummy' })
    return (index) => chat(client, index)
  },
  'the AWS SDK': (url) => dynamo(url, 3),
  'p-retry around fetch': (url) => (index) => pRetry(() => viaFetch(flaky(url, index)), { minTimeout: 5 }),
  'p-retry around a POST of got': (url) => (index) => pRetry(() => got.post(flaky(url, index)), { minTimeout: 5 }),
  got: (url) => (index) => got(flaky(url, index), { retry: { calculateDelay: () => 5 } }),
  ky: (url) => (index) => ky(flaky(url, index), { retry: { delay: () => 5 } }).json(),
  'callbacks over node:http': (url) => (index) =>
    new Promise((resolve) => {
      const send = () =>
        http.get(flaky(url, index), (response) => {
          response.resume().on('end', () => (response.statusCode === 200 ? resolve() : setTimeout(send, 5)))
        })
      send()
    }),
  'a loop with no pause': (url) => (index) =>
    loop(
      () => viaFetch(flaky(url, index)),
      () => {},
    ),
  'a loop that leaves bodies unread': (url) => async (index) => {
    while (!(await fetch(flaky(url, index))).ok) await sleep(5)
  },
  'a loop during whose backoff a finalizer runs, as for an unread body': (url) => (index) => {
    const held = [{}]
    new Promise((resolve) => finalizers.register(held[0], resolve)).then(ignore)
    const collect = () => held.splice(0).length > 0 && collectGarbage()
    return loop((attempt) =>
      viaHttp(flaky(url, index)).finally(() => attempt === 2 && index < 3 && setTimeout(collect, 1)),
    )
  },
  'loops that share one URL': (url) => () => loop((attempt) => viaFetch(url, third(attempt))),
  'staggered loops on one URL': (url) => (index) =>
    sleep(3 * index).then(() => loop((attempt) => viaFetch(url, third(attempt)))),
  'a loop that calls another URL between tries': (url, _input, other) => (index) =>
    loop(
      () => viaFetch(flaky(url, index)),
      () =>
        viaFetch(other, answering(index % 2 ? '503' : '200', { method: 'POST', body: randomUUID() })).catch(() => {}),
    ),
  'a loop that sends its Idempotency-Key again, with a body that counts the tries': (url) => {
    const query = pooledQuery()
    return (index) => {
      const init = { method: 'POST', headers: { 'idempotency-key': randomUUID() } }
      return whileAlive(() =>
        loop((attempt) => viaFetch(flaky(url, index), { ...init, body: `try ${attempt}` }), query),
      )
    }
  },
  'loops that share one URL and two sockets': (url) => {
    const agent = new http.Agent({ keepAlive: true, maxSockets: 2 })
    return () => loop((attempt) => viaHttp(url, third(attempt, { agent })))
  },
  'a loop over a full undici pool': (url) => {
    const dispatcher = new Agent({ connections: 2 })
    return (index) => loop(() => viaUndici(request, flaky(url, index), { dispatcher }))
  },
  'p-retry over a full undici pool': (url) => {
    const dispatcher = new Agent({ connections: 2 })
    return (index) => pRetry(() => viaUndici(request, flaky(url, index), { dispatcher }), { minTimeout: 5 })
  },
  "undici's RetryAgent over a full pool": (url) => {
    const dispatcher = new RetryAgent(new Agent({ connections: 2 }), { minTimeout: 5 })
    return (index) => viaUndici(request, flaky(url, index), { dispatcher })
  },
  'a loop that awaits fs/promises between tries': (url) => (index) =>
    loop(
      () => viaFetch(flaky(url, index)),
      () => readFile(process.argv[1]),
    ),
  'a loop that writes to a pooled database between tries': (url) => {
    const query = pooledQuery()
    return (index) => whileAlive(() => loop(() => viaFetch(flaky(url, index)), query))
  },
  'a loop whose POSTs differ only in their bodies': (url) => (index) =>
    loop(() => viaFetch(url, { method: 'POST', body: `flaky-${index}` })),
  'a loop that sends a form, with a new boundary each time': (url) => (index) => {
    const body = new FormData()
    body.set('order', `flaky-${index}`)
    return loop(() => viaFetch(url, { method: 'POST', body }))
  },
  'a loop that signs each try anew': (url) => (index) =>
    loop((attempt) => {
      const headers = {
        authorization: token({ sub: 'alice', iat: attempt }),
        'x-request-id': randomUUID(),
        'x-api-timestamp': String(attempt),
      }
      return viaHttp(`${flaky(url, index)}?timestamp=${attempt}&signature=${randomUUID()}`, { headers })
    }),
  'a loop over reset connections': (url) => (index) => loop(() => viaFetch(`${url}/reset-${index}`)),
  'a loop over reset connections of node:http': (url) => (index) => loop(() => viaHttp(`${url}/reset-${index}`)),
  'a loop over bodies that break': (url) => (index) => loop(() => viaFetch(`${url}/cut-${index}`)),
  'a loop over bodies of node:http that break': (url) => (index) => loop(() => viaHttp(`${url}/cut-${index}`)),
  'a loop over bodies of ky that break': (url) => (index) => loop(() => ky(`${url}/cut-${index}`).json()),
}
