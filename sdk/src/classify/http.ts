import type { ErrorClass } from '../attributes.ts'
import { classTable, isRetryable, type Verdict } from './failure.ts'
import { field, textField } from './field.ts'
import { retryInfoFromJson } from './grpc.ts'
import { type HeadersLike, readHeader } from './headers.ts'
import { retryAfterFromHeaders } from './retry-after.ts'

/** A longer body is not looked into. */
export const MAX_ERROR_BODY = 16 * 1024

/** Error codes that say more than the status that they come with. */
const API_CODES = classTable({
  // OpenAI answers 429 when the bill is unpaid, and Google 403 or 429 when the day's quota is spent.
  permanent: 'insufficient_quota dailyLimitExceeded',
  // AWS, often with a 400; Stripe; Google, with a 403.
  throttle: `BandwidthLimitExceeded EC2ThrottledException LimitExceededException PriorRequestNotComplete
    ProvisionedThroughputExceededException RequestLimitExceeded RequestThrottled RequestThrottledException SlowDown
    ThrottledException Throttling ThrottlingException TooManyRequestsException TransactionInProgressException
    rate_limit rateLimitExceeded userRateLimitExceeded`,
  timeout: 'RequestTimeout RequestTimeoutException',
  transient: 'idempotency_key_in_use lock_timeout',
})

/** The types of an error that comes without a status of its own: in an LLM's stream, or from GitHub's GraphQL API. */
const STREAMED_TYPES = classTable({
  transient: `overloaded_error api_error server_error server_is_overloaded ModelStreamErrorException
    InternalServerException ServiceUnavailableException`,
  timeout: 'timeout_error ModelTimeoutException',
  throttle: 'rate_limit_error rate_limit_exceeded RATE_LIMITED',
  permanent: `invalid_request_error authentication_error billing_error permission_error not_found_error
    context_length_exceeded`,
})

/** GitHub refuses with a 403 and says when to come back, or that no request is left. */
function isRateLimit(status: number, headers: HeadersLike): boolean {
  if (status !== 403) return status === 429
  return retryAfterFromHeaders(headers) !== undefined || readHeader(headers, 'x-ratelimit-remaining') === '0'
}

function classOfStatus(status: number, headers: HeadersLike): ErrorClass {
  // OpenAI, Anthropic and Stripe say outright whether a retry can help.
  const advice = readHeader(headers, 'x-should-retry') ?? readHeader(headers, 'stripe-should-retry')
  if (advice === 'false') return 'permanent'
  if (isRateLimit(status, headers)) return 'throttle'
  // 522 and 524 are Cloudflare's.
  if (status === 408 || status === 504 || status === 522 || status === 524) return 'timeout'
  return advice === 'true' || (status >= 500 && status !== 501 && status !== 505) ? 'transient' : 'permanent'
}

export function statusVerdict(statusCode: number, headers: HeadersLike, code?: string): Verdict {
  const byCode = code === undefined ? undefined : API_CODES.get(code)
  return {
    errorClass: byCode ?? classOfStatus(statusCode, headers),
    errorType: byCode && code ? code : String(statusCode),
    statusCode,
    retryAfterMs: retryAfterFromHeaders(headers),
  }
}

/** A status from 300 to 599, under either of its usual names. */
export function failedStatusOf(value: unknown): number | undefined {
  return [field(value, 'status'), field(value, 'statusCode'), field(value, 'httpStatusCode')].find(
    (status): status is number => Number.isInteger(status) && Number(status) >= 300 && Number(status) <= 599,
  )
}

/** Where error bodies, and the errors that clients make of them, keep their code. */
const CODE_PATHS = [
  'name',
  'error.code',
  'error.type',
  'error.error.type',
  'error.errors.0.reason',
  'errors.0.reason',
  'errors.0.type',
  'code',
  'type',
].map((path) => path.split('.'))

function codeIn(value: unknown, codes: ReadonlyMap<string, ErrorClass>): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined
  return CODE_PATHS.map((path) => textField(value, ...path)).find((code) => code !== undefined && codes.has(code))
}

/** The code in a JSON error body that says more than its status. */
export function apiCodeOf(body: unknown): string | undefined {
  // GitHub's secondary limit may come with no header to tell it by.
  return (
    codeIn(body, API_CODES) ??
    (/secondary rate limit/.test(textField(body, 'message') ?? '') ? 'rate_limit' : undefined)
  )
}

/** The body, where the client has already read it: axios and gaxios call it `data`, and got has text in `body`. */
export function parsedBodyOf(response: unknown): unknown {
  const body = field(response, 'data') ?? field(response, 'body')
  if (typeof body !== 'string') return body
  try {
    return body.startsWith('{') && body.length <= MAX_ERROR_BODY ? JSON.parse(body) : undefined
  } catch {
    return undefined
  }
}

function awsVerdict(error: unknown, verdict: Verdict): Verdict {
  const errorType = textField(error, 'name')?.replace(/^(?:Error|Unknown)$/, '') || verdict.errorType
  if (field(error, '$retryable', 'throttling') === true) return { ...verdict, errorType, errorClass: 'throttle' }
  const mayPass =
    field(error, '$retryable') ||
    field(error, '$metadata', 'clockSkewCorrected') ||
    field(error, '$metadata', 'credentialsInvalidated')
  const errorClass = mayPass && !isRetryable(verdict.errorClass) ? 'transient' : verdict.errorClass
  return { ...verdict, errorType, errorClass }
}

/** An error that carries an HTTP response: axios, got, ky, undici, gaxios, AWS, openai, stripe and their like. */
export function httpVerdict(error: unknown): Verdict | undefined {
  const response = field(error, 'response') ?? field(error, '$response')
  const aws = field(error, '$metadata')
  const status = failedStatusOf(response) ?? failedStatusOf(aws) ?? failedStatusOf(error)
  // Vercel's `ai` has names of its own for the body and the headers.
  const body = parsedBodyOf(response) ?? field(error, 'data')
  const headers = field(response, 'headers') ?? field(error, 'headers') ?? field(error, 'responseHeaders')
  const code = apiCodeOf(error) ?? apiCodeOf(body)
  if (status === undefined) {
    const errorType = code ?? codeIn(error, STREAMED_TYPES) ?? ''
    const errorClass = API_CODES.get(errorType) ?? STREAMED_TYPES.get(errorType)
    return errorClass && { errorClass, errorType }
  }
  // Octokit gives a 500 to a request that got no answer at all.
  if (!response && textField(error, 'name') === 'HttpError' && field(error, 'request') && field(error, 'cause')) {
    return undefined
  }
  const verdict = statusVerdict(status, headers, code)
  verdict.retryAfterMs ??= retryInfoFromJson(body)
  return aws ? awsVerdict(error, verdict) : verdict
}
