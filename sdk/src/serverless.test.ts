import { expect, test } from 'vitest'
import { call, captureWarnings } from '../test/calls.ts'
import { startRecording } from '../test/sink.ts'
import { withFlush } from './node.ts'

const context = { awsRequestId: 'invocation-1', getRemainingTimeInMillis: () => 30_000 }

test("the attempts have arrived by the time the handler's result or error does", async () => {
  const recording = await startRecording()
  const error = new Error('declined')
  const handler = withFlush((fails: boolean, _context: unknown) => {
    call(1)
    if (fails) throw error
    return 'paid'
  })
  expect(await handler(false, context)).toBe('paid')
  expect(recording.attempts({ correlationId: 'invocation-1' })).toHaveLength(2)
  await expect(handler(true, context)).rejects.toBe(error)
  expect(recording.attempts()).toHaveLength(4)
})

test.each([
  ['an HTTP event', { headers: { 'X-Request-Id': 'one' } }],
  ['a Request', new Request('http://shop', { headers: { 'x-request-id': 'one' } })],
])('the ID in the headers of %s comes first', async (_, event) => {
  const recording = await startRecording()
  await withFlush((..._given: unknown[]) => call(0))(event, context)
  expect(recording.attempts()).toMatchObject([{ correlationId: 'one' }])
})

test('a handler with a callback keeps its length and its marks, and answers after the flush', async () => {
  const recording = await startRecording()
  const mark = Symbol('streaming')
  const answering = (_event, _context, callback) => void setImmediate(() => callback(call(0), 'paid'))
  const handler = withFlush(Object.assign(answering, { [mark]: 'response' }))
  expect([handler.length, handler[mark]]).toEqual([3, 'response'])
  const answer = await new Promise((resolve) =>
    handler({}, context, (_, result) => resolve([result, recording.attempts().length])),
  )
  expect(answer).toEqual(['paid', 1])
})

test('a silent collector does not hold the answer, and what it missed goes with the next invocation', async () => {
  captureWarnings()
  const recording = await startRecording()
  const held = []
  recording.intercept = (response) => held.push(response)
  const handler = withFlush((..._given: unknown[]) => call(0), { timeoutMs: 600_000 })
  await handler({}, { getRemainingTimeInMillis: () => 900_000 })
  await expect.poll(() => held).toHaveLength(1)
  recording.intercept = undefined
  held[0].destroy()
  await handler({}, context)
  await expect.poll(() => recording.attempts()).toHaveLength(2)
})
