import { applyOptions } from '../check-options.ts'
import { shared } from '../recorder/index.ts'
import type { Work } from './attempt.ts'
import { DEFAULTS, type PolicyOptions, type RetryOptions, RULES } from './options.ts'
import { Sequence } from './sequence.ts'
import { SettingsCache } from './settings.ts'
import { Throttles } from './throttles.ts'

export type { AttemptContext, Work } from './attempt.ts'
export type { Classification, FailedAttempt, PolicyOptions, RetryOptions } from './options.ts'
export type { QuotaOptions } from './quota.ts'

export interface Policy<Options extends PolicyOptions = RetryOptions> {
  /** As `retry`, with the policy's defaults and quota. */
  retry<T>(work: Work<T>, options: Options): Promise<T>
}

const usualSettings = new SettingsCache(DEFAULTS)
const byDependency = shared('throttles', () => new Throttles(DEFAULTS.quota))

function start<T>(work: Work<T>, options: PolicyOptions, cache: SettingsCache, own?: Throttles): Promise<T> {
  try {
    if (typeof work !== 'function') throw new TypeError('retry needs a function that it can call for each attempt.')
    const settings = cache.for(options)
    const key = own ? '' : (settings.dependency ?? settings.operation ?? work.name)
    return new Sequence(work, settings, own ?? byDependency, key).run()
  } catch (error) {
    return Promise.reject(error)
  }
}

/**
 * Calls `work` until it succeeds, for as long as retrying is safe and can help, and records every attempt.
 * On giving up it throws the last error itself, or returns the last response if that is what `work` returned.
 *
 * @example
 * const user = await retry(({ signal }) => load(id, { signal }),
 *   { operation: 'load', dependency: 'db', idempotent: true })
 */
export function retry<T>(work: Work<T>, options: RetryOptions): Promise<T> {
  return start(work, options, usualSettings)
}

/**
 * Defaults that many calls share, with a quota and a rate limiter of their own. Make one for each dependency, once.
 *
 * @example
 * const payments = createPolicy({ dependency: 'payments', maxAttempts: 4, mode: 'adaptive' })
 * await payments.retry(() => refund(order), { operation: 'refund', idempotent: false })
 */
export function createPolicy(options: RetryOptions): Policy<PolicyOptions>
export function createPolicy(options?: PolicyOptions): Policy
export function createPolicy(options?: PolicyOptions): Policy<PolicyOptions> {
  const defaults = applyOptions(DEFAULTS, options, RULES)
  const settings = new SettingsCache(defaults)
  const throttles = new Throttles(defaults.quota)
  return { retry: (work, callOptions) => start(work, callOptions, settings, throttles) }
}
