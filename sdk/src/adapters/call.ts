import { context } from '@opentelemetry/api'
import type { StopReason } from '../attributes.ts'
import type { HeadersLike } from '../classify/index.ts'
import { idempotencyKeyOf, isIdempotentRequest, methodName } from '../methods.ts'
import { requestNames } from '../names.ts'
import { type Attempt, activeAttempt, beginCall, type Call } from '../recorder/index.ts'
import { SUPPRESS_TRACING } from '../recorder/otel.ts'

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

/** Begins the call of an HTTP client. It gets its names from `describeRequest`. */
export function beginRequest(library: string, maxAttempts: number | undefined): Call | undefined {
  return isLayer(maxAttempts) ? beginCall({ kind: 'client', operation: library, library, maxAttempts }) : undefined
}

/** Names a call after its first request. Later ones may be redirected or sent to a fallback, and stay in its series. */
export function describeRequest(call: Call, { method, url, base, headers }: SentRequest): void {
  if (call.last) return
  const { dependency, operation } = requestNames(method, url, base)
  call.dependency = dependency
  call.operation = operation
  call.idempotent = isIdempotentRequest(method, headers)
  call.idempotencyKey = idempotencyKeyOf(headers)
}

/**
 * Sends a request straight to a socket. No other call can begin in there, so the attempt's async context matters only
 * to the application's tracing. Before Node 24, merely using async context makes every promise in the process dearer.
 */
export function sendDirectly<T>(attempt: Attempt, send: () => T): T {
  return attempt.run(send)
}

export function usedAllAttempts(call: Call): boolean {
  return (call.last?.number ?? 0) >= (call.maxAttempts ?? Number.POSITIVE_INFINITY)
}

export interface Ending {
  /** The caller's own signal. */
  signal?: { aborted?: boolean } | null | undefined
  method?: string | undefined
  /** The only methods that the library retries. */
  retriedMethods?: readonly string[] | undefined
}

function stopReasonOf(call: Call, { signal, method, retriedMethods }: Ending): StopReason {
  if (signal?.aborted) return 'aborted'
  if (call.last?.failure?.errorClass === 'permanent') return 'permanent'
  if (usedAllAttempts(call)) return 'max_attempts'
  return call.idempotent === false && refuses(retriedMethods, method) ? 'not_idempotent' : 'unknown'
}

/** Ends a call, with the stop reason that the facts prove. */
export function endCall(call: Call, ending: Ending = {}): void {
  call.end(call.last?.failure && stopReasonOf(call, ending))
}

/** Whether a library's list of methods to retry leaves this one out. */
function refuses(methods: readonly string[] | undefined, method: string | undefined): boolean {
  return Array.isArray(methods) && !methods.some((listed) => String(listed).toUpperCase() === methodName(method))
}

/** The failure of an attempt that the library cut off by its own timer, which fetch reports as a bare abort. */
export function timedOut(): Error {
  return new DOMException('The attempt timed out', 'TimeoutError')
}
