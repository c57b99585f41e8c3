import fc from 'fast-check'
import { expect, test } from 'vitest'
import { formatBytes, formatCount, formatDuration, formatMultiple, formatPercent } from './numbers.ts'

test('a share reads as 0% or 100% only when it is exactly that', () => {
  fc.assert(
    fc.property(fc.double({ min: 0, max: 1, noNaN: true }), (share) => {
      expect(formatPercent(share) === '0%').toBe(share === 0)
      expect(formatPercent(share) === '100%').toBe(share === 1)
    }),
    { seed: 1, numRuns: 500, examples: [[0], [1], [0.00004], [0.99996], [0.9996]] },
  )
})

test.each([
  [0, '0 ms'],
  [0.254, '0.25 ms'],
  [999.7, '1 s'],
  [1250, '1.25 s'],
  [59_990, '1 min'],
  [125_000, '2 min 5 s'],
  [3_599_900, '1 h'],
  [30 * 86_400_000, '30 d'],
])('%d ms reads as %s', (ms, text) => {
  expect(formatDuration(ms)).toBe(text)
})

test('counts are exact, and a missing figure is not zero', () => {
  expect(formatCount(12_345_678)).toBe('12,345,678')
  expect(formatBytes(1536)).toBe('1.5 KiB')
  expect([formatCount(null), formatPercent(undefined), formatMultiple(Number.NaN)]).toEqual(['–', '–', '–'])
})
