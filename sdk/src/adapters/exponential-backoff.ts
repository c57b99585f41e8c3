import { type Call, watch } from '../recorder/index.ts'
import { attemptsFor } from './call.ts'
import type { Library } from './library.ts'
import { endLoop, type Work, watchLoop } from './loop.ts'
import type { AnyFunction } from './patch.ts'

const DEFAULT_ATTEMPTS = 10

function maxAttempts(options: { numOfAttempts?: number } | undefined): number | undefined {
  // The library spreads the options over its defaults, so an explicit undefined lifts the limit.
  const { numOfAttempts } = { numOfAttempts: DEFAULT_ATTEMPTS, ...options }
  return attemptsFor(Math.ceil(numOfAttempts) - 1)
}

function follow(call: Call, work: Work, run: (standIn: Work) => unknown): unknown {
  const end = (): void => endLoop(call)
  function standIn(this: unknown): unknown {
    return call.attempt().wrap(() => work.call(this))
  }
  return watch(() => run(standIn), end, end)
}

/**
 * Returns a `backOff` that records its attempts.
 *
 * @example
 * import { backOff as original } from 'exponential-backoff'
 * export const backOff = watchBackOff(original)
 */
export function watchBackOff<F extends AnyFunction>(backOff: F, version?: string): F {
  return watchLoop(backOff, { name: 'exponential-backoff', maxAttempts, follow }, version)
}

export const EXPONENTIAL_BACKOFF: Library = {
  name: 'exponential-backoff',
  majors: [3, 3],
  commonJs: true,
  patches: [
    { files: ['dist/backoff.js'], target: 'exports.backOff', assignTo: 'exports.backOff', adapter: watchBackOff },
  ],
}
