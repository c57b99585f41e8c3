import { z } from 'zod'
import { InvalidInputError } from './errors.ts'
import { parseEpoch, parseRelative, toRfc3339 } from './time.ts'

export const TIME_FORMS = 'RFC 3339 with a zone (2027-01-02T15:04:05Z), epoch seconds or milliseconds, now, or now-15m'
const DEFAULT_RANGE_MS = 3_600_000
/** The last year that ClickHouse's DateTime holds whole. */
const LATEST = Date.UTC(2105, 0)

/** Epoch milliseconds; `to` is excluded. */
export interface Range {
  from: number
  to: number
}

export function rangeView({ from, to }: Range): { from: string; to: string } {
  return { from: toRfc3339(from), to: toRfc3339(to) }
}

/** The range in epoch milliseconds. */
export function resolveRange(query: { from?: string | undefined; to?: string | undefined }, now = Date.now()): Range {
  const to = query.to ? parseTime(query.to, 'to', now) : now
  const from = query.from ? parseTime(query.from, 'from', now) : Math.max(0, to - DEFAULT_RANGE_MS)
  if (from > to) throw new InvalidInputError('from must not be after to.', 'from')
  return { from, to }
}

const rfc3339 = z.iso.datetime({ offset: true })

function parseTime(text: string, parameter: string, now: number): number {
  const time = parseEpoch(text.trim()) ?? parseRelative(text.trim(), now) ?? parseRfc3339(text.trim())
  if (time === undefined) throw new InvalidInputError(`${parameter} must be ${TIME_FORMS}.`, parameter)
  if (time > LATEST)
    throw new InvalidInputError(
      `${parameter} is after the year 2104; a number must be seconds or milliseconds.`,
      parameter,
    )
  return Math.max(0, time)
}

function parseRfc3339(text: string): number | undefined {
  // In a URL, a "+" that was not escaped arrives as a space.
  const stamp = text
    .toUpperCase()
    .replace(/^(.{10}) /, '$1T')
    .replace(' ', '+')
  return rfc3339.safeParse(stamp).success ? Date.parse(stamp) : undefined
}
