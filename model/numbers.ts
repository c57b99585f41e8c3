type Figure = number | null | undefined
export type Formatter = (value: Figure) => string

/** Shown where a figure does not exist, which is not the same as zero. */
export const NO_VALUE = '–'

const threeDigits = (value: number): string => Number(value.toPrecision(3)).toLocaleString('en')

function orNoValue(format: (value: number) => string): Formatter {
  return (value) => (value == null || !Number.isFinite(value) ? NO_VALUE : format(value))
}

export const formatCount = orNoValue((value) => Math.round(value).toLocaleString('en'))
export const formatCompact = orNoValue((value) =>
  value.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 }),
)
export const formatMultiple = orNoValue((value) => `${value < 10 ? value.toFixed(2) : threeDigits(value)}×`)

/** Such as `0 to 90`, since a call whose ending is unknown may have failed. */
export function formatFailed({ failed, unfinished }: { failed: Figure; unfinished?: Figure }): string {
  return failed != null && unfinished
    ? `${formatCount(failed)} to ${formatCount(failed + unfinished)}`
    : formatCount(failed)
}

/** Never rounds to 0% or 100%: one failure in a million is not none. */
export const formatPercent = orNoValue((share) => {
  if (share > 0 && share < 0.0001) return '<0.01%'
  if (share < 1 && share > 0.9999) return '>99.99%'
  return `${Number((share * 100).toFixed(share < 0.01 || share > 0.99 ? 2 : 1))}%`
})

function twoUnits(total: number, perMajor: number, major: string, minor: string): string {
  const rest = total % perMajor
  return `${formatCount(Math.floor(total / perMajor))} ${major}${rest ? ` ${rest} ${minor}` : ''}`
}

export const formatDuration = orNoValue((ms) => {
  if (ms < 999.5) return `${ms < 1 ? Number(ms.toFixed(2)) : threeDigits(ms)} ms`
  if (ms < 59_950) return `${threeDigits(ms / 1000)} s`
  if (ms < 3_599_500) return twoUnits(Math.round(ms / 1000), 60, 'min', 's')
  if (ms < 86_370_000) return twoUnits(Math.round(ms / 60_000), 60, 'h', 'min')
  return twoUnits(Math.round(ms / 3_600_000), 24, 'd', 'h')
})

/** To the second, for the time between two events. */
export function formatElapsed(ms: number): string {
  return formatDuration(Math.max(1, Math.round(ms / 1000)) * 1000)
}

export const formatBytes = orNoValue((bytes) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, Math.abs(bytes))) / 10))
  return `${threeDigits(bytes / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`
})

export function countOf(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${Math.round(count) === 1 ? noun : plural}`
}

export function ratio(part: number, whole: number): number | null {
  return whole > 0 ? part / whole : null
}
