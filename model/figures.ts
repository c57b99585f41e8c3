import { ratio } from './numbers.ts'

/** The counts that every other figure is made from. */
export interface Counts {
  attempts: number
  /** Attempts numbered 1. */
  calls: number
  /** Attempts numbered above 1. */
  retries: number
  successes: number
  /** Failed attempts, less permanent errors and aborts. */
  errors: number
  /** Calls that gave up. */
  failed: number
}

export function retryRate({ retries, attempts }: Pick<Counts, 'retries' | 'attempts'>): number | null {
  return ratio(retries, attempts)
}

export function amplification({ attempts, calls }: Pick<Counts, 'attempts' | 'calls'>): number | null {
  return ratio(attempts, calls)
}

export function errorRate({ errors, attempts }: Pick<Counts, 'errors' | 'attempts'>): number | null {
  return ratio(errors, attempts)
}

/** Calls whose ending is not known: they were still retrying at the range's end, or their spans do not say. */
export function unfinished({ calls, successes, failed }: Pick<Counts, 'calls' | 'successes' | 'failed'>): number {
  return Math.max(0, calls - successes - failed)
}

/** The share of calls that are known to have succeeded. */
export function successPerCall(counts: Pick<Counts, 'calls' | 'successes' | 'failed'>): number | null {
  return ratio(counts.successes, counts.successes + counts.failed + unfinished(counts))
}

export function successPerAttempt({ successes, attempts }: Pick<Counts, 'successes' | 'attempts'>): number | null {
  return ratio(successes, attempts)
}

/** A retry quota with less than this share left is low: the built-in rule warns, and a timeline tells of it. */
export const LOW_QUOTA = 0.5

/** Counted as healthy attempts, so that one failure in one attempt does not come first. */
export const BENEFIT_OF_DOUBT = 20

/**
 * The order of "worst first", highest first. Errors count as well as retries, because an empty quota stops the
 * retries of the series that are worst off. `store/read/ranking.ts` has it as SQL, and a test holds the two together.
 */
export function trouble({ errors, retries, attempts }: Pick<Counts, 'errors' | 'retries' | 'attempts'>): number {
  return (errors + retries) / (attempts + BENEFIT_OF_DOUBT)
}

/** What groups can be sorted by, besides worst first. */
export const SORT_KEYS = [
  'name',
  'retryRate',
  'errorRate',
  'amplification',
  'calls',
  'recovered',
  'failed',
  'quota',
] as const
export type SortKey = (typeof SORT_KEYS)[number]
