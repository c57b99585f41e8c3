import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { call, captureWarnings, mixedCalls, setVariables } from '../../test/calls.ts'
import { startRecording } from '../../test/sink.ts'
import { observe } from '../index.ts'
import { real } from '../real.ts'
import { beginCall } from '../recorder/index.ts'
import { Summaries } from './summaries.ts'

test.each([
  ['', '', 800, 800],
  ['always_off', '', 0, 0],
  ['parentbased_traceidratio', '0.01', 0, 40],
  ['traceidratio', '0.5', 300, 500],
])('sampler "%s" %s: counts are exact and failing sequences whole', async (sampler, argument, fewest, most) => {
  setVariables({ OTEL_TRACES_SAMPLER: sampler, OTEL_TRACES_SAMPLER_ARG: argument })
  const recording = await startRecording()
  const truth = mixedCalls(1000)
  await recording.flush()
  expect(recording.figures()).toEqual(truth)
  const withLength = (length: number) => recording.sequences().filter((attempts) => attempts.length === length).length
  expect([withLength(2), withLength(3)]).toEqual([100, 100])
  expect(withLength(1)).toBeGreaterThanOrEqual(fewest)
  expect(withLength(1)).toBeLessThanOrEqual(most)
})

test('a success is not folded when a call inside it failed, and a summary keeps the lowest quota', async () => {
  setVariables({ OTEL_TRACES_SAMPLER: 'always_off' })
  const recording = await startRecording()
  observe({ operation: 'outer' }, (attempt) => attempt(() => call(1)))
  for (const level of [40, 12, 13]) {
    const limited = beginCall({ operation: 'limited' })
    limited.setQuota(level, 500)
    limited.attempt().succeed()
  }
  await recording.flush()
  const [outer] = recording.attempts({ operation: 'outer' })
  expect(recording.attempts({ parentSequenceId: outer.spanId })).toHaveLength(2)
  expect(recording.attempts({ operation: 'limited' })[0]).toMatchObject({ quotaCapacity: 500, sequenceId: undefined })
  expect(recording.attempts({ quotaAvailable: 12 })).toHaveLength(1)
})

test('a burst of 208,000 attempts loses no count, and the user is told once that detail was folded', async () => {
  const warnings = captureWarnings()
  const recording = await startRecording()
  const truth = mixedCalls(160_000)
  await recording.flush()
  expect(recording.figures()).toEqual(truth)
  expect(recording.attempts().length).toBeLessThan(31_000)
  expect(warnings).toEqual([expect.stringContaining('folded into summaries')])
})

test('five minutes without a collector lose no count, and attempts stay in their own buckets', async () => {
  const warnings = captureWarnings()
  const recording = await startRecording()
  recording.intercept = (response) => response.destroy()
  const clock = vi.spyOn(real, 'dateNow')
  onTestFinished(() => clock.mockRestore())
  for (let bucket = 0; bucket < 30; bucket++) {
    clock.mockReturnValue(1_800_000_005_000 + bucket * 10_000)
    await recording.flush()
    mixedCalls(3000)
  }
  recording.intercept = undefined
  await recording.flush()
  const perBucket = Array(30).fill(0)
  for (const { startMs, count } of recording.attempts()) perBucket[Math.floor(startMs / 1e4) - 1.8e8] += count ?? 1
  expect(perBucket).toEqual(Array(30).fill(3900))
  expect(recording.figures()).toMatchObject({ calls: 90_000, recovered: 9000, failed: 9000 })
  expect(warnings).toContainEqual(expect.stringContaining('Counts are kept in memory'))
})

test('endless operation names keep memory bounded and totals whole', () => {
  const warnings = captureWarnings()
  const summaries = new Summaries()
  for (let id = 0; id < 60_000; id++) summaries.addFirstTrySuccess({ operation: `/users/${id}` }, 0, 1)
  const spans = summaries.take()
  expect(spans).toHaveLength(25_001)
  expect(spans.at(-1)).toMatchObject({ name: '(other)', attributes: { 'retry.count': 35_000 } })
  expect(warnings).toHaveLength(1)
})

test('summaries give the same count as their attempts, for every series and bucket', () => {
  const name = fc.constantFrom('a', 'b', 'a","b')
  const attempts = fc.array(
    fc.tuple(name, fc.option(name, { nil: undefined }), fc.double({ min: 0, max: 3e4, noNaN: true })),
  )
  const property = fc.property(attempts, (all) => {
    const summaries = new Summaries()
    const left = new Map<string, number>()
    const tally = (series: unknown[], startMs: number, count: number) => {
      const key = JSON.stringify([series, Math.floor(startMs / 1e4)])
      left.set(key, (left.get(key) ?? 0) + count)
    }
    for (const [operation, dependency, startMs] of all) {
      summaries.addFirstTrySuccess({ operation, dependency }, startMs, 1)
      tally([operation, dependency], startMs, 1)
    }
    for (const { name, startMs, attributes } of summaries.take()) {
      tally([name, attributes['retry.dependency']], startMs, -Number(attributes['retry.count']))
    }
    return [...left.values()].every((count) => count === 0)
  })
  fc.assert(property, { seed: 1 })
})
