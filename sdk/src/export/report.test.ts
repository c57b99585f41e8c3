import { expect, onTestFinished, test, vi } from 'vitest'
import { sinkForTest } from '../../test/program.ts'
import { coverage } from '../coverage.ts'
import { real } from '../real.ts'
import { destinationOf } from './destination.ts'
import { OtlpTransport } from './otlp.ts'
import { reporter } from './report.ts'

test('an idle process says what it watches when that is news, and every five minutes', async () => {
  const sink = await sinkForTest()
  const report = reporter(
    new OtlpTransport(),
    destinationOf(() => ({ endpoint: sink.endpoint })),
  )
  expect([report(), report()]).toEqual([true, false])
  coverage.missedLibraries.add('got@99.0.0')
  expect([report(), report()]).toEqual([true, false])
  await expect.poll(() => sink.reports).toHaveLength(2)
  expect(sink.reports).toContainEqual(expect.objectContaining({ 'retrylens.libraries.missed': 'got@99.0.0' }))
  expect(sink.attempts()).toEqual([])
  const clock = vi.spyOn(real, 'now').mockReturnValue(performance.now() + 301_000)
  onTestFinished(() => clock.mockRestore())
  expect(report()).toBe(true)
  await expect.poll(() => sink.reports).toHaveLength(3)
})
