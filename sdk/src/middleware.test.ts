import { getRequestListener } from '@hono/node-server'
import express from 'express'
import { Hono } from 'hono'
import { expect, test } from 'vitest'
import { call, setVariables } from '../test/calls.ts'
import { serveForTest } from '../test/program.ts'
import { startRecording } from '../test/sink.ts'
import { expressCorrelation, honoCorrelation } from './middleware.ts'

const hono = new Hono().use(honoCorrelation()).post('/', async (context) => {
  call(0, await context.req.json())
  return context.body(null)
})
const connect = express()
  .use(expressCorrelation(), express.json())
  .post('/', (request, response) => {
    call(0, request.body)
    response.end()
  })

test.each([
  ['Hono', getRequestListener(hono.fetch, { overrideGlobalObjects: false })],
  ['Express', connect],
])('%s files calls under the ID of their own request', async (_name, listener) => {
  // Or the SDK would find the IDs without the middleware.
  setVariables({ RETRYLENS_WATCH_REQUESTS: 'false' })
  const [recording, server] = await Promise.all([startRecording(), serveForTest(listener)])
  const cases: [string | undefined, Record<string, string>][] = [
    ['both', { 'x-correlation-id': 'both', 'x-request-id': 'other' }],
    ['request', { 'X-Request-ID': 'request', 'x-correlation-id': '' }],
    [undefined, {}],
  ]
  const send = ([id, headers]: (typeof cases)[0]) => {
    const body = JSON.stringify({ operation: String(id) })
    return fetch(server, { method: 'POST', body, headers: { ...headers, 'content-type': 'application/json' } })
  }
  await Promise.all(cases.map(send))
  for (const each of cases) await send(each)
  await recording.flush()
  expect(recording.attempts()).toHaveLength(6)
  for (const { operation, correlationId } of recording.attempts()) expect(String(correlationId)).toBe(operation)
})
