import { test } from 'vitest'
import { startStage } from './run.ts'

/** Calls a dependency that hangs, through each client that takes a signal, and aborts once the request is out. */
const program = (reason: string) => `
  import { withCorrelationId } from '@retrylens/sdk'
  import { DescribeTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb'
  import axios from 'axios'
  import axiosRetry from 'axios-retry'
  import { handleAll, retry } from 'cockatiel'
  import { request } from 'gaxios'
  import got from 'got'
  import ky from 'ky'
  import OpenAI from 'openai'
  import pRetry from 'p-retry'
  import undici from 'undici'
  import { once } from 'node:events'
  import { createServer, get } from 'node:http'

  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const hung = 'http://127.0.0.1:' + server.address().port
  const api = axios.create()
  axiosRetry(api)
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' }
  const dynamo = new DynamoDBClient({ endpoint: hung, region: 'us-east-1', credentials })
  const senders = {
    fetch: (signal) => fetch(hung, { signal }),
    http: (signal) => once(get(hung, { signal }), 'response'),
    axios: (signal) => axios.get(hung, { signal }),
    'axios-retry': (signal) => api.get(hung, { signal }),
    aws: (abortSignal) => dynamo.send(new DescribeTableCommand({}), { abortSignal }),
    cockatiel: (signal) => retry(handleAll, { maxAttempts: 2 }).execute(() => fetch(hung, { signal }), signal),
    gaxios: (signal) => request({ url: hung, signal }),
    got: (signal) => got(hung, { signal }),
    ky: (signal) => ky(hung, { signal }),
    openai: (signal) => new OpenAI({ baseURL: hung, apiKey: 'dummy' }).models.list({ signal }),
    'p-retry': (signal) => pRetry(() => fetch(hung, { signal }), { signal, retries: 0 }),
    undici: (signal) => undici.request(hung, { signal, dispatcher: new undici.RetryAgent(new undici.Agent()) }),
  }
  // Version 11 takes no signal.
  if (!('signal' in got.defaults.options)) delete senders.got
  for (const [name, send] of Object.entries(senders)) {
    const controller = new AbortController()
    server.once('request', () => controller.abort(${reason}))
    await withCorrelationId(name, () => send(controller.signal)).catch(ignore)
  }
  server.close().closeAllConnections()
  console.log(Object.keys(senders).join())
`

test.concurrent.for([
  ['a deadline is a timeout and an error', `new DOMException('late', 'TimeoutError')`, 'timeout error'],
  ["a caller's own cancel is no error", '', 'unknown aborted'],
])('%s, in every client', async ([, reason, expected], context) => {
  const stage = await startStage(context)
  const { stdout } = await stage.program(program(reason))
  const seen = stage.sink
    .attempts()
    .map((each) => `${each.correlationId}: ${each.errorClass} ${each.stopReason === 'aborted' ? 'aborted' : 'error'}`)
  context.expect(seen).toEqual(
    stdout
      .trim()
      .split(',')
      .map((name) => `${name}: ${expected}`),
  )
})
