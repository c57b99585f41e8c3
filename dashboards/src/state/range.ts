import { DAY_MS, parseEpoch, parseRelative } from '../../../model/time.ts'
import { formatTime, type Zone, zoneName } from '../format/time.ts'

/** Each end as the API takes it: `now`, `now-15m`, RFC 3339, or epoch seconds or milliseconds. */
export type Range = { from: string; to: string }

export const DEFAULT_RANGE: Range = { from: 'now-1h', to: 'now' }

export const TIME_EXAMPLES = 'Write it as 14:30, 2027-01-31 14:30, now or now-15m.'

const UNIT_NAMES: Record<string, string> = { s: 'second', m: 'minute', h: 'hour', d: 'day', w: 'week' }
const RELATIVE = /^now-(\d+)([smhdw])$/
const WITHOUT_ZONE = /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?$/
const CLOCK = /^\d\d?:\d\d(:\d\d(\.\d+)?)?$/
const WITH_ZONE = /^\d{4}-\d\d-\d\d[ T][\d:.]+(Z|[+-]\d\d:\d\d)$/i
/** The finest bucket that the service keeps. */
const BUCKET_MS = 10_000

/** Epoch milliseconds, or NaN. A time typed without a zone is read in `zone`. */
export function parseTime(typed: string, zone: Zone, now = Date.now()): number {
  const text = typed.trim()
  // A short number is more likely the start of a date than a time in 1970.
  const exact = parseRelative(text, now) ?? (/^\d{9}/.test(text) ? parseEpoch(text) : undefined)
  if (exact !== undefined) return exact
  if (WITH_ZONE.test(text)) return Date.parse(text.replace(' ', 'T'))
  if (!WITHOUT_ZONE.test(text)) return Number.NaN
  const [day = '', clock = '00:00'] = text.split(/[ T]/)
  const moment = Date.parse(`${day}T${clock}${zone === 'utc' ? 'Z' : ''}`)
  // Date.parse rolls 30 February over into March.
  return formatTime(moment, zone).startsWith(day) ? moment : Number.NaN
}

/**
 * The two fields of the time picker, as epoch milliseconds or NaN. A time of day is today's in From, or yesterday's if
 * that is still to come, and the next after From in To. From may also hold a whole range, as `describeRange` writes it.
 */
export function parseRange(typed: Range, zone: Zone, now = Date.now()): [from: number, to: number] {
  const [fromText = '', toText = typed.to] = typed.from.split(' to ')
  const read = (text: string, day: number): number => {
    const [, rest = '', named] = /^(.*?)(?: ([A-Z]{3,4}(?:[+-][\d:]+)?))?$/.exec(text.trim()) ?? []
    const own = named === 'UTC' ? 'utc' : named ? 'local' : zone
    const full = CLOCK.test(rest) ? `${formatTime(day, own).slice(0, 10)} ${rest.replace(/^\d:/, '0$&')}` : rest
    const moment = parseTime(full, own, now)
    return named && !Number.isNaN(moment) && named !== zoneName(own, moment) ? Number.NaN : moment
  }
  const today = read(fromText, now)
  const from = today > now ? read(fromText, now - DAY_MS) : today
  const sameDay = read(toText, Number.isNaN(from) ? now : from)
  return [from, sameDay <= from ? read(toText, from + DAY_MS) : sameDay]
}

/** Widened to whole buckets, since the service would widen it anyway. */
export function absoluteRange(from: number, to: number): Range {
  const start = Math.floor(from / BUCKET_MS) * BUCKET_MS
  const end = Math.max(Math.ceil(to / BUCKET_MS) * BUCKET_MS, start + BUCKET_MS)
  const text = (moment: number): string => new Date(moment).toISOString().replace('.000', '')
  return { from: text(start), to: text(end) }
}

/** Moves each end by a multiple of the range's length, and never past the present. */
export function moveRange(range: Range, fromBy: number, toBy: number, now = Date.now()): Range {
  const from = parseTime(range.from, 'utc', now)
  const to = parseTime(range.to, 'utc', now)
  if (!(from < to)) return DEFAULT_RANGE
  const [start, end] = [from + (to - from) * fromBy, to + (to - from) * toBy]
  if (end < now) return absoluteRange(start, end)
  const minutes = Math.max(1, Math.round((end - start) / 60_000))
  const length = minutes % 1440 === 0 ? `${minutes / 1440}d` : minutes % 60 === 0 ? `${minutes / 60}h` : `${minutes}m`
  return { from: `now-${length}`, to: 'now' }
}

export function describeRange({ from, to }: Range, zone: Zone): string {
  const [, count, unit = ''] = RELATIVE.exec(from) ?? []
  const name = UNIT_NAMES[unit]
  if (to === 'now' && name) return count === '1' ? `Last ${name}` : `Last ${count} ${name}s`
  const [start, end] = [editableTime(from, zone), editableTime(to, zone)]
  const sameDay = WITHOUT_ZONE.test(end) && start.slice(0, 10) === end.slice(0, 10)
  return `${start} to ${sameDay ? end.slice(11) : end}`
}

/** An end of a range as a person would type it. */
export function editableTime(text: string, zone: Zone): string {
  const moment = parseTime(text, 'utc')
  return text.startsWith('now') || Number.isNaN(moment) ? text : formatTime(moment, zone)
}
