import { isDeadline } from './abort.ts'
import { codeVerdict, nameOf, nameVerdict, provesNeverApplied } from './codes.ts'
import { databaseVerdict } from './databases.ts'
import { type Failure, isRetryable, type Verdict } from './failure.ts'
import { field, listField, textField } from './field.ts'
import { grpcVerdict, retryInfoFromJson } from './grpc.ts'
import type { HeadersLike } from './headers.ts'
import { apiCodeOf, failedStatusOf, httpVerdict, parsedBodyOf, statusVerdict } from './http.ts'
import { messageVerdict } from './messages.ts'
import { retryAfterFromText } from './retry-after.ts'

export { isDeadline, stopReasonOfAbort } from './abort.ts'
export { type Failure, isRetryable } from './failure.ts'
export { type HeadersLike, readHeader } from './headers.ts'

const MAX_MESSAGE_LENGTH = 2000
const MAX_TYPE_LENGTH = 100
/** How many errors of one tree of causes are looked at. It also ends cycles. */
const MAX_ERRORS = 32

/**
 * The error that this one wraps. Sequelize calls it `original` and stripe `detail`, and axios and gaxios leave an
 * abort's reason on its signal.
 */
function causeOf(error: unknown): unknown {
  const cause =
    field(error, 'cause') ?? field(error, 'originalError') ?? field(error, 'original') ?? field(error, 'detail')
  return field(error, 'config', 'signal', 'reason') ?? cause
}

/** Any of several tries may pass next time, but they were never applied only if none of them was. */
function combine(verdicts: (Verdict | undefined)[]): Verdict | undefined {
  const known = verdicts.filter((verdict) => verdict !== undefined)
  const chosen = known.find((verdict) => isRetryable(verdict.errorClass)) ?? known[0]
  if (!chosen || !provesNeverApplied(chosen.errorType)) return chosen
  const noneApplied = verdicts.every((verdict) => verdict && provesNeverApplied(verdict.errorType))
  return noneApplied ? chosen : { ...chosen, errorType: 'AggregateError' }
}

function recognise(error: unknown, allowance: { left: number }): Verdict | undefined {
  if (typeof error !== 'object' || error === null || allowance.left-- <= 0) return undefined
  return (
    httpVerdict(error) ??
    grpcVerdict(error) ??
    combine(listField(error, 'errors').map((member) => recognise(member, allowance))) ??
    codeVerdict(error) ??
    databaseVerdict(error) ??
    messageVerdict(error) ??
    recognise(causeOf(error), allowance) ??
    nameVerdict(error)
  )
}

/** The error's text, then its causes': "fetch failed" alone helps nobody. */
function describe(error: unknown): string {
  if (typeof error !== 'object' && typeof error !== 'function') return String(error).slice(0, MAX_MESSAGE_LENGTH)
  let text = ''
  let link: unknown = error
  for (let depth = 0; link && depth < 4; depth++) {
    const own = textField(link, 'message') ?? textField(link, 'errors', '0', 'message') ?? ''
    const part = own.slice(0, MAX_MESSAGE_LENGTH)
    if (!text.includes(part)) text = text ? `${text}: ${part}` : part
    link = causeOf(link)
  }
  return text.slice(0, MAX_MESSAGE_LENGTH)
}

function toFailure(verdict: Verdict, message: string): Failure {
  return {
    errorClass: verdict.errorClass,
    errorType: verdict.errorType.slice(0, MAX_TYPE_LENGTH),
    statusCode: verdict.statusCode,
    message,
    retryAfterMs: verdict.retryAfterMs ?? retryAfterFromText(message),
    neverApplied: provesNeverApplied(verdict.errorType),
  }
}

function tryToRecognise(error: unknown): Verdict | undefined {
  try {
    return recognise(error, { left: MAX_ERRORS })
  } catch {
    return undefined
  }
}

/** Classifies anything that was thrown. Never throws. */
export function classifyError(error: unknown): Failure {
  const message = describe(error)
  const verdict = tryToRecognise(error)
  if (verdict) return toFailure(verdict, message || (verdict.statusCode ? `HTTP ${verdict.statusCode}` : ''))
  // `_OTHER` is OpenTelemetry's word for an error without a type.
  const errorType = (typeof error === 'object' && (textField(error, 'code') ?? nameOf(error))) || '_OTHER'
  const asksForWait = retryAfterFromText(message) !== undefined
  return { ...toFailure({ errorClass: asksForWait ? 'throttle' : 'unknown', errorType }, message), neverApplied: false }
}

/** Classifies an attempt that a signal cut off with this reason, after it had run for so long. */
export function classifyAbort(reason: unknown, waitedMs?: number): Failure {
  const verdict: Verdict = isDeadline(reason, waitedMs)
    ? { errorClass: 'timeout', errorType: 'TimeoutError' }
    : { errorClass: 'unknown', errorType: 'AbortError' }
  return toFailure(verdict, describe(reason ?? 'This operation was aborted'))
}

/** Classifies a failed HTTP exchange from its status, its headers and, where it is at hand, its parsed JSON body. */
export function classifyStatus(status: number, headers?: HeadersLike, body?: unknown): Failure {
  const verdict = statusVerdict(status, headers, apiCodeOf(body))
  const hint = retryAfterFromText(textField(body, 'error', 'message')?.slice(0, MAX_MESSAGE_LENGTH) ?? '')
  verdict.retryAfterMs ??= retryInfoFromJson(body) ?? hint
  return toFailure(verdict, `HTTP ${status}`)
}

/** Classifies a result for which `isFailedResponse` holds. It leaves the response's body unread. */
export function classifyResponse(response: unknown, body: unknown = parsedBodyOf(response)): Failure {
  return classifyStatus(failedStatusOf(response) ?? 0, field(response, 'headers'), body)
}

/** The status of a result that is a response: of fetch, axios, got, undici or node:http. */
export function statusOfResponse(result: unknown): number | undefined {
  if (typeof result !== 'object' || result === null) return undefined
  try {
    const response = result as { status?: unknown; statusCode?: unknown; headers?: unknown }
    const status = response.status ?? response.statusCode
    const isStatus = typeof status === 'number' && status >= 100 && status <= 599
    return isStatus && Object(response.headers) === response.headers ? status : undefined
  } catch {
    return undefined
  }
}

/** Whether a result is a response with a 4xx or 5xx status. */
export const isFailedResponse = (result: unknown): boolean => (statusOfResponse(result) ?? 0) >= 400
