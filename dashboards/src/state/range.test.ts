import fc from 'fast-check'
import { afterEach, expect, test, vi } from 'vitest'
import { formatTime, zoneName } from '../format/time.ts'
import { absoluteRange, describeRange, moveRange, parseRange, parseTime } from './range.ts'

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
  expect(parseTime(text, 'utc', NOW)).toBe(moment)
})

test('a time that is shown can be typed back, in either zone', () => {
  vi.stubEnv('TZ', 'Asia/Kolkata')
  expect(formatTime(NOW, 'local')).toBe('2027-01-31 20:00:00')
  fc.assert(
    fc.property(fc.integer({ min: 1e9, max: 4e9 }), fc.constantFrom('local', 'utc'), (seconds, zone) => {
      expect(parseTime(formatTime(seconds * 1000, zone), zone)).toBe(seconds * 1000)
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

test.each([
  ['08:30', 'now', '2027-01-31T08:30Z', '2027-01-31T14:30Z'],
  ['8:30', '9:15:30', '2027-01-31T08:30Z', '2027-01-31T09:15:30Z'],
  ['23:00', '01:00', '2027-01-30T23:00Z', '2027-01-31T01:00Z'],
  ['2027-01-20 13:00:00 to 14:00:00', 'now', '2027-01-20T13:00Z', '2027-01-20T14:00Z'],
  ['2026-07-01 08:00:00.250 EDT', '2026-07-01 13:00 UTC', '2026-07-01T12:00:00.250Z', '2026-07-01T13:00Z'],
  ['2026-07-01 08:00 CET', 'now', 'not a time', '2027-01-31T14:30Z'],
])('the picker reads %s and %s', (from, to, ...expected) => {
  vi.stubEnv('TZ', 'America/New_York')
  expect(parseRange({ from, to }, 'utc', NOW)).toEqual(expected.map(Date.parse))
})

test("a zone has the name of the time shown, and not of today's", () => {
  vi.stubEnv('TZ', 'America/New_York')
  expect([zoneName('local', NOW), zoneName('local', '2026-07-01T12:00Z')]).toEqual(['EST', 'EDT'])
})
