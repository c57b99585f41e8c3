import type { ErrorClass } from '../attributes.ts'
import { applyOptions, COUNT, FLAG, FUNCTION, isObject, NAME, rule, rules } from '../check-options.ts'
import type { Failure } from '../classify/index.ts'
import type { QuotaOptions } from './quota.ts'

/** A failed attempt, as `onFailure` sees it. */
export interface FailedAttempt extends Failure {
  /** What was thrown, or the response that was returned. */
  error: unknown
  /** From 1. */
  attempt: number
  operation: string
  dependency: string | undefined
}

/** A class, the parts of the built-in verdict to replace, or undefined to accept it. */
export type Classification = ErrorClass | Partial<Pick<Failure, 'errorClass' | 'retryAfterMs'>> | undefined

export interface PolicyOptions {
  /** What is being done, such as `charge`. Keep IDs out of it. Default: the function's name. */
  operation?: string | undefined
  /** What is being called, such as `payments`. Calls to one dependency share a quota. */
  dependency?: string | undefined
  /** Whether doing it twice is safe. If not, it is retried only when it provably never reached the server. */
  idempotent?: boolean | undefined
  /** The first attempt included. Default 3. */
  maxAttempts?: number | undefined
  /** The longest first wait. It doubles with each attempt. Default 100. */
  baseDelayMs?: number | undefined
  /** The same after a throttle. Default 500. */
  throttleBaseDelayMs?: number | undefined
  /** Where the doubling stops. A server may ask for longer. Default 30,000. */
  maxDelayMs?: number | undefined
  /** No retry starts later than this after the call began. A running attempt is not cut off. Default 60,000. */
  timeBudgetMs?: number | undefined
  /** Aborts an attempt that runs longer, as a timeout. Default: none. */
  attemptTimeoutMs?: number | undefined
  /** `adaptive` also slows first attempts once the server throttles. Default `standard`. */
  mode?: 'standard' | 'adaptive' | undefined
  /** The retry quota's settings, or `false` for none. */
  quota?: QuotaOptions | boolean | undefined
  /** Extends or overrides the classifier. It gets the error or the failed response, and the built-in verdict. */
  classify?: ((error: unknown, builtIn: Readonly<Failure>) => Classification) | undefined
  /** Ends the call at once, which then rejects with the signal's reason. */
  signal?: AbortSignal | null | undefined
  /** Default: that of `withCorrelationId`, else the trace ID. */
  correlationId?: string | number | undefined
  /** Hears of every failed attempt before anything is decided. It is not awaited, and its errors change nothing. */
  onFailure?: ((failed: FailedAttempt) => unknown) | undefined
  /** Retry even when a call inside the attempt has used up its own retries. Default false. */
  retryNested?: boolean | undefined
}

export interface RetryOptions extends PolicyOptions {
  idempotent: boolean
}

type Tuning = 'maxAttempts' | 'baseDelayMs' | 'throttleBaseDelayMs' | 'maxDelayMs' | 'timeBudgetMs' | 'attemptTimeoutMs'

/** Options that were checked, with their defaults filled in. */
export type Settings = Omit<PolicyOptions, Tuning> & Record<Tuning, number>

/** Every key is present, so that all settings have one shape and copying them is fast. */
export const DEFAULTS: Settings = {
  operation: undefined,
  dependency: undefined,
  idempotent: undefined,
  maxAttempts: 3,
  baseDelayMs: 100,
  throttleBaseDelayMs: 500,
  maxDelayMs: 30_000,
  timeBudgetMs: 60_000,
  attemptTimeoutMs: Number.POSITIVE_INFINITY,
  mode: 'standard',
  quota: true,
  classify: undefined,
  signal: undefined,
  correlationId: undefined,
  onFailure: undefined,
  retryNested: false,
}

const AMOUNT = rule('a finite number, 0 or more', (value) => Number.isFinite(value) && Number(value) >= 0)
const LIMIT = rule('a number above 0, or Infinity', (value) => typeof value === 'number' && value > 0)

const QUOTA_RULES = rules<QuotaOptions>({
  capacity: AMOUNT,
  retryCost: AMOUNT,
  throttleRetryCost: AMOUNT,
  successRefund: AMOUNT,
})

export const RULES = rules<PolicyOptions>({
  operation: NAME,
  dependency: NAME,
  idempotent: FLAG,
  maxAttempts: rule(`${COUNT.expected}, or Infinity`, (value) => value === Infinity || COUNT.accepts(value)),
  baseDelayMs: AMOUNT,
  throttleBaseDelayMs: AMOUNT,
  maxDelayMs: AMOUNT,
  timeBudgetMs: LIMIT,
  attemptTimeoutMs: LIMIT,
  mode: rule("'standard' or 'adaptive'", (value) => value === 'standard' || value === 'adaptive'),
  quota: rule('settings, or false', (value) => FLAG.accepts(value) || (isObject(value) && checkQuota(value))),
  classify: FUNCTION,
  signal: rule('an AbortSignal', (value) => value === null || (isObject(value) && 'aborted' in value)),
  correlationId: rule('a string or a number', (value) => typeof value === 'string' || Number.isFinite(value)),
  onFailure: FUNCTION,
  retryNested: FLAG,
})

function checkQuota(options: object): true {
  applyOptions({}, options, QUOTA_RULES, 'quota.')
  return true
}
