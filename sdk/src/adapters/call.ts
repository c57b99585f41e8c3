import { context } from '@opentelemetry/api'
import type { StopReason } from '../attributes.ts'
import { classifyAbort, classifyError, type HeadersLike, stopReasonOfAbort } from '../classify/index.ts'
import { idempotencyKeyOf, isIdempotentRequest, methodName } from '../methods.ts'
import { requestNames } from '../names.ts'
import { real } from '../real.ts'
import { activeAttempt, beginCall, type Call } from '../recorder/index.ts'
import { SUPPRESS_TRACING } from '../recorder/otel.ts'
import type { Source } from './library.ts'

interface SentRequest {
  method: string | undefined
  url: string | URL
  base?: string | URL | undefined
  headers: HeadersLike
}

/** A limit on retries as a limit on attempts, where it is a finite number. */
export function attemptsFor(retries: unknown): number | undefined {
  return typeof retries === 'number' && Number.isFinite(retries) ? Math.max(0, Math.floor(retries)) + 1 : undefined
}

/** A client with retries off, inside another attempt, is no layer of its own: that attempt already counts its request. */
export function isLayer(maxAttempts: number | undefined): boolean {
  // That is OpenTelemetry's own traffic, such as a resource detector's look-ups through gaxios.
  if (context.active().getValue(SUPPRESS_TRACING) === true) return false
  return maxAttempts !== 1 || activeAttempt() === undefined
}

/** Begins the call of a client, each of whose attempts is one request. It gets its names from `describeRequest`. */
export function beginRequest({ library, libraryVersion }: Source, maxAttempts: number | undefined): Call | undefined {
  if (!isLayer(maxAttempts)) return undefined
  return beginCall({ kind: 'client', operation: library, library, libraryVersion, maxAttempts })
}

/** Names a call after its first request. Later ones may be redirected or sent to a fallback, and stay in its series. */
export function describeRequest(call: Call, { method, url, base, headers }: SentRequest): void {
  if (call.last) return
  const { dependency, operation } = requestNames(method, url, base)
  call.dependency = dependency
  call.operation = operation
  call.url = url
  call.idempotent = isIdempotentRequest(method, headers)
  call.idempotencyKey = idempotencyKeyOf(headers)
}

export function usedAllAttempts(call: Call): boolean {
  return (call.last?.number ?? 0) >= (call.maxAttempts ?? Number.POSITIVE_INFINITY)
}

export interface Ending {
  /** The caller's own signal. */
  signal?: { aborted?: boolean; reason?: unknown } | null | undefined
  method?: string | undefined
  /** The only methods that the library retries. */
  retriedMethods?: readonly string[] | undefined
}

function stopReasonOf(call: Call, { method, retriedMethods }: Ending): StopReason {
  if (call.last?.failure?.errorClass === 'permanent') return 'permanent'
  if (usedAllAttempts(call)) return 'max_attempts'
  return call.idempotent === false && refuses(retriedMethods, method) ? 'not_idempotent' : 'unknown'
}

/** Ends a call whose signal has aborted. Clients word that in their own ways, so the signal's reason decides. */
export function endAborted(call: Call, reason: unknown): void {
  const { last } = call
  const waitedMs = last ? real.now() - last.startedAt + (last.backoffMs ?? 0) : 0
  const stopReason = stopReasonOfAbort(reason, waitedMs)
  if (stopReason === 'time_budget' && last?.failure?.errorClass === 'unknown') {
    last.failure = classifyAbort(reason, waitedMs)
  }
  call.end(stopReason)
}

/**
 * Adds what the final error tells of the last response, whose body alone a client reads. Where earlier bodies went
 * unread, their class stays, so that one answer has one class.
 */
export function explainLast({ last }: Call, error: unknown): void {
  if (!last?.failure) return
  const explained = classifyError(error)
  if (explained.statusCode === undefined || explained.statusCode !== last.failure.statusCode) return
  last.failure = last.number === 1 ? explained : { ...last.failure, message: explained.message }
}

/** Ends a call, with the stop reason that the facts prove. */
export function endCall(call: Call, ending: Ending = {}): void {
  if (!call.last?.failure) call.end()
  else if (ending.signal?.aborted) endAborted(call, ending.signal.reason)
  else call.end(stopReasonOf(call, ending))
}

/** Whether a library's list of methods to retry leaves this one out. */
function refuses(methods: readonly string[] | undefined, method: string | undefined): boolean {
  return Array.isArray(methods) && !methods.some((listed) => String(listed).toUpperCase() === methodName(method))
}

/** The failure of an attempt that the library cut off by its own timer, which fetch reports as a bare abort. */
export function timedOut(): Error {
  return new DOMException('The attempt timed out', 'TimeoutError')
}
