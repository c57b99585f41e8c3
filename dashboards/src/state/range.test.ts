import fc from 'fast-check'
import { afterEach, expect, test, vi } from 'vitest'
import { formatTime } from '../format/time.ts'
import { absoluteRange, describeRange, moveRange, parseMoment } from './range.ts'

const NOW = Date.parse('2027-01-31T14:30:00Z')

afterEach(() => vi.unstubAllEnvs())

test.each([
  ['now', NOW],
  [' now-15m ', NOW - 900_000],
  ['now-1h30m', NOW - 5_400_000],
  ['2027', Number.NaN],
  ['2027-01-31 14:30', NOW],
  ['2027-01-31T16:30:00+02:00', NOW],
  ['2027-01-31', Date.parse('2027-01-31T00:00:00Z')],
  [`${NOW / 1000}`, NOW],
  [`${NOW}`, NOW],
  ['2027-02-30', Number.NaN],
  ['01/02/2027', Number.NaN],
  ['yesterday', Number.NaN],
])('reads %s', (text, moment) => {
  expect(parseMoment(text, 'utc', NOW)).toBe(moment)
})

test('a time that is shown can be typed back, in either zone', () => {
  vi.stubEnv('TZ', 'Asia/Kolkata')
  expect(formatTime(NOW, 'local')).toBe('2027-01-31 20:00:00')
  fc.assert(
    fc.property(fc.integer({ min: 1e9, max: 4e9 }), fc.constantFrom('local', 'utc'), (seconds, zone) => {
      expect(parseMoment(formatTime(seconds * 1000, zone), zone)).toBe(seconds * 1000)
    }),
    { seed: 1 },
  )
})

test('moving a range stops at the present, where it becomes live again', () => {
  const earlier = moveRange({ from: 'now-1h', to: 'now' }, -0.5, -0.5, NOW)
  expect(describeRange(earlier, 'utc')).toBe('2027-01-31 13:00:00 to 14:00:00')
  expect(describeRange(moveRange(earlier, 0.5, 0.5, NOW), 'utc')).toBe('Last hour')
  expect(describeRange(moveRange({ from: 'now-1h', to: 'now' }, -0.5, 0.5, NOW), 'utc')).toBe('Last 2 hours')
})

test('a drag shorter than a bucket still covers one', () => {
  expect(absoluteRange(NOW + 1000, NOW + 1200)).toEqual({ from: '2027-01-31T14:30:00Z', to: '2027-01-31T14:30:10Z' })
})
