import fc from 'fast-check'
import { expect, test } from 'vitest'
import { gridOf, TimeSeries } from '../../model/time-series.ts'
import { findDisturbances, hasRecovered, narrowDisturbance, rangeOf } from './disturbances.ts'
import { MINUTE, plans, simulate, type Timed, truthOf } from './test/model.ts'

const START = Date.UTC(2026, 0, 5)
const EDGE = { environment: '', service: 'shop', dependency: 'payments', operation: null }
const RUNS = { seed: 16, numRuns: 60, endOnFailure: true }

function countsOf(attempts: readonly Timed[], stepMs: number, to: number): TimeSeries {
  const grid = gridOf(START - 60 * MINUTE, to, stepMs)
  const column = (counts: (one: Timed) => boolean): number[] => {
    const values = Array.from({ length: grid.end - grid.first }, () => 0)
    for (const one of attempts) if (one.time < to && counts(one)) values[Math.floor(one.time / stepMs) - grid.first]++
    return values
  }
  return new TimeSeries(EDGE, grid, [...column(() => false).keys()], {
    attempts: column(() => true),
    retries: column(({ attempt }) => attempt !== 1),
    errors: column(({ errorClass }) => errorClass === 'timeout' || errorClass === 'transient'),
    'class:permanent': column(({ errorClass }) => errorClass === 'permanent'),
  })
}

function disturbancesIn(attempts: readonly Timed[], to: number) {
  const [counts, fine] = [countsOf(attempts, MINUTE, to), countsOf(attempts, 10_000, to)]
  return findDisturbances({ counts })
    .map((coarse) => narrowDisturbance(coarse, fine))
    .map((one) => ({ ...rangeOf(one), recovered: hasRecovered(one, counts) }))
}

test('steady traffic has no disturbance, however flaky it is', () => {
  fc.assert(
    fc.property(plans, fc.constantFrom(0, 0.01, 0.05, 0.3), (plan, usualErrors) => {
      const steady = { ...plan, usualErrors, outage: { ...plan.outage, lengthMs: 0 } }
      expect(disturbancesIn(simulate(steady, START, 70 * MINUTE), START + 70 * MINUTE)).toEqual([])
    }),
    RUNS,
  )
})

test('an outage is one disturbance that holds its failures, and is over only once healthy traffic follows', () => {
  fc.assert(
    fc.property(plans, (plan) => {
      const attempts = simulate(plan, START, 30 * MINUTE)
      const { onset, lastFailure } = truthOf(attempts, { from: 0, to: 0 })
      const [found, ...more] = disturbancesIn(attempts, START + 30 * MINUTE)
      expect([found?.recovered, more]).toEqual([true, []])
      expect(Math.abs(found.from - onset)).toBeLessThan(30_000)
      expect(found.to).toBeGreaterThan(lastFailure - 20_000)
      expect(found.to).toBeLessThan(lastFailure + 40_000 + plan.waitMs * (plan.maxAttempts - 1))
      expect(disturbancesIn(attempts, lastFailure).filter(({ recovered }) => recovered)).toEqual([])
    }),
    RUNS,
  )
})
