import { expect, onTestFinished, test } from 'vitest'
import { captureWarnings, reset } from '../../test/calls.ts'
import { startRecording } from '../../test/sink.ts'
import { type ObserveOptions, observe } from '../index.ts'
import { beginCall } from './index.ts'
import { concludeOpen } from './open.ts'
import { state } from './state.ts'

function deliver(options: Partial<ObserveOptions>, fails: boolean) {
  const work = () => (fails ? Promise.reject(reset()) : Promise.resolve())
  return observe({ operation: 'ship', ...options }, (attempt) => attempt(work)).catch(() => {})
}

test.each([
  [3, [true, true, false], ['retry', 'retry', 'success']],
  [2, [true, true], ['retry', 'gave_up']],
  [undefined, [true, false], ['failure', 'success']],
])('deliveries with a limit of %s that fail as %j are one call: %j', async (maxAttempts, fails, outcomes) => {
  const recording = await startRecording()
  for (const [index, fail] of fails.entries()) await deliver({ sequenceId: 77, attempt: index + 1, maxAttempts }, fail)
  await recording.flush()
  const expected = outcomes.map((outcome, index) => ({ outcome, attempt: index + 1, correlationId: '77' }))
  expect(recording.sequences()).toMatchObject([expected])
  expect(recording.attempts().map(({ backoffMs }) => backoffMs)[1]).toBeUndefined()
})

test.each([{ attempt: 2 }, { sequenceId: 'job', attempt: 0 }, { sequenceId: 'job', attempt: Number.NaN }])(
  'a delivery with %j begins a call of its own, and the user is told',
  async (options) => {
    const warnings = captureWarnings()
    const recording = await startRecording()
    await deliver(options, true)
    await recording.flush()
    expect(recording.attempts()).toMatchObject([{ attempt: 1, outcome: 'gave_up' }])
    expect(warnings).toEqual([expect.stringContaining('sequenceId')])
  },
)

test('in a storm, the oldest failures stop waiting for their outcome, and each is counted once', () => {
  let added = 0
  state.sink = { holds: true, wake() {}, sample: () => false, fold() {}, add: () => void added++ }
  onTestFinished(() => void Object.assign(state, { sink: undefined }))
  for (let index = 0; index < 60_000; index++)
    beginCall({ operation: 'work' }).attempt().failAs({ errorClass: 'timeout' })
  expect(added).toBeGreaterThanOrEqual(10_000)
  concludeOpen()
  expect(added).toBe(60_000)
})
