export type Zone = 'local' | 'utc'

/** `2027-01-02 15:04:05`, which sorts, pastes into the time picker, and reads the same in every country. */
export function formatTime(moment: number | string, zone: Zone, withMillis = false): string {
  const date = new Date(moment)
  if (Number.isNaN(date.getTime())) return ''
  const shift = zone === 'utc' ? 0 : date.getTimezoneOffset() * 60_000
  return new Date(date.getTime() - shift)
    .toISOString()
    .slice(0, withMillis ? 23 : 19)
    .replace('T', ' ')
}

export function formatClock(moment: number | string, zone: Zone, withMillis = false): string {
  return formatTime(moment, zone, withMillis).slice(11)
}

/** The zone's short name, such as `UTC` or `GMT+2`, at a moment: it changes with summer time. */
export function zoneName(zone: Zone, moment: number | string = Date.now()): string {
  if (zone === 'utc') return 'UTC'
  const parts = new Intl.DateTimeFormat('en', { timeZoneName: 'short' }).formatToParts(new Date(moment))
  return parts.find((part) => part.type === 'timeZoneName')?.value ?? 'local'
}

/** Such as `Asia/Tokyo (GMT+9)`, or `America/New_York (EST or EDT)` where there is summer time. */
export function localZoneText(): string {
  const year = new Date().getFullYear()
  const names = new Set([0, 6].map((month) => zoneName('local', Date.UTC(year, month, 15))))
  return `${Intl.DateTimeFormat().resolvedOptions().timeZone} (${[...names].join(' or ')})`
}
