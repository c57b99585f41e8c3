import { GROUP_KEYS, type GroupKey, SERIES_KEYS } from '../../../model/series.ts'
import type { Zone } from '../format/time.ts'
import { DEFAULT_RANGE, type Range } from './range.ts'
import { usePageUrl } from './url.ts'

export type Filter = Partial<Record<GroupKey, string>>
type Names = Partial<Record<GroupKey, string | null>>

function pick(named: Names, keys: readonly GroupKey[]): Filter {
  return Object.fromEntries(keys.flatMap((key) => (named[key] == null ? [] : [[key, named[key]]])))
}

/** The names of a series, picked from anything that has them. */
export function filterOf(named: Names): Filter {
  return pick(named, SERIES_KEYS)
}

export function useFilter(): Filter {
  return pick(usePageUrl().params, [...SERIES_KEYS, 'team'])
}

/** Also the version, for the routes that can tell versions apart. */
export function useAttemptFilter(): Filter {
  return pick(usePageUrl().params, GROUP_KEYS)
}

export function useRange(fallback: Range = DEFAULT_RANGE): Range {
  const { from, to } = usePageUrl().params
  return { from: from ?? fallback.from, to: to ?? fallback.to }
}

export function useZone(): Zone {
  return usePageUrl().params.tz?.toLowerCase() === 'utc' ? 'utc' : 'local'
}
