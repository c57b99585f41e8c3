export const MINUTE_MS = 60_000
export const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS

export const floorTo = (time: number, unit: number): number => Math.floor(time / unit) * unit
export const ceilTo = (time: number, unit: number): number => Math.ceil(time / unit) * unit

const UNITS = { w: 7 * DAY_MS, d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: 1000, ms: 1 } as const
const PART = /(\d+(?:\.\d+)?) ?(ms|[wdhms]) ?/g

/** Milliseconds in `90s`, `5m` or `1h30m`; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const trimmed = text.trim()
  if (trimmed === '' || trimmed.length > 40 || trimmed.replace(PART, '') !== '') return undefined
  let total = 0
  for (const [, amount, unit] of trimmed.matchAll(PART)) total += Number(amount) * UNITS[unit as keyof typeof UNITS]
  return Math.round(total)
}

/** The inverse of `parseDuration`: `1h30m`, as the configuration file has it. */
export function stringifyDuration(milliseconds: number): string {
  let rest = Math.round(milliseconds)
  let text = ''
  for (const [unit, size] of Object.entries(UNITS)) {
    if (unit === 'w' || rest < size) continue
    text += `${Math.floor(rest / size)}${unit}`
    rest %= size
  }
  return text || '0s'
}

/** As seconds this is the year 5138, and as milliseconds 1973. */
const MILLISECONDS_FROM = 1e11

/** Epoch seconds or milliseconds, as milliseconds. */
export function parseEpoch(text: string): number | undefined {
  if (!/^\d+(\.\d+)?$/.test(text)) return undefined
  return Math.round(Number(text) * (Number(text) < MILLISECONDS_FROM ? 1000 : 1))
}

/** `now`, `now-15m` or `now+1h`, as epoch milliseconds. In a URL, a `+` that was not escaped arrives as a space. */
export function parseRelative(text: string, now: number): number | undefined {
  const [relative, sign, duration = '0s'] = /^now(?:([-+ ])(.+))?$/.exec(text) ?? []
  const offset = relative ? parseDuration(duration) : undefined
  return offset === undefined ? undefined : now + (sign === '-' ? -offset : offset)
}

export function toRfc3339(epochMs: number): string {
  return new Date(epochMs).toISOString()
}

export function timeOrNull(time: number | null | undefined): string | null {
  return typeof time === 'number' ? toRfc3339(time) : null
}
