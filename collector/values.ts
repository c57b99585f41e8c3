import { scrubName } from '@retrylens/sdk/scrub/index'
import { MAX_ID_LENGTH } from '../store/write/attempt.ts'
import { LIMITS } from './limits.ts'
import type { Value } from './otlp/span.ts'

/** Longer than any wait or attempt, and short enough for sums and histograms. */
export const MAX_MS = 366 * 24 * 3600 * 1000
const MAX_UINT32 = 2 ** 32 - 1

export function text(value: Value | undefined): string {
  return typeof value === 'string' ? value : value == null ? '' : String(value)
}

export function name(value: Value | undefined): string {
  return value === undefined ? '' : scrubName(text(value))
}

export function id(value: Value | undefined): string {
  const given = text(value)
  return given.length > MAX_ID_LENGTH ? given.slice(0, MAX_ID_LENGTH) : given
}

/** A number that is not negative; undefined for anything else. */
export function amount(value: Value | undefined, max = MAX_MS): number | undefined {
  const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : value
  return typeof number === 'number' && number >= 0 ? Math.min(number, max) : undefined
}

/** A whole number from 1 to `max`; 0 for anything else. */
export function whole(value: Value | undefined, max = MAX_UINT32): number {
  const number = amount(value) ?? 0
  return Number.isInteger(number) && number <= max ? number : 0
}

export function yesOrNo(value: Value | undefined): boolean | undefined {
  return value === true || value === 'true' ? true : value === false || value === 'false' ? false : undefined
}

/** A summary's `milliseconds:count` pairs, written plainly. Undefined unless they are such, for at most `count` attempts. */
export function durations(value: Value | undefined, count: number): string | undefined {
  const given = text(value)
  if (given === '') return ''
  if (given.length > LIMITS.durationsLength) return undefined
  const pairs = given.split(',').map((pair) => pair.split(':'))
  const read = pairs.map(([ms, times, extra]) => ({ ms: amount(ms), times: extra === undefined ? whole(times) : 0 }))
  if (read.some(({ ms, times }) => ms === undefined || times === 0)) return undefined
  if (read.reduce((sum, { times }) => sum + times, 0) > count) return undefined
  return read.map(({ ms, times }) => `${ms}:${times}`).join(',')
}
