import { listOf, setting } from '../settings.ts'

export type Headers = Record<string, string | string[] | undefined>

/** A span of the trace that a call belongs to. */
export interface TraceParent {
  traceId: string
  spanId: string | undefined
}

export const correlationHeaders = setting('RETRYLENS_CORRELATION_HEADERS', (text) =>
  listOf(text || 'x-correlation-id,x-request-id'),
)

/** The value of the first of these headers that has one. */
export function correlationIdIn(headers: Headers, names: readonly string[] = correlationHeaders()): string | undefined {
  for (const name of names) {
    const value = headers[name]
    if (value) return String(value)
  }
  return undefined
}

/** W3C Trace Context. Versions after 00 may add fields, and an ID of zeros is invalid. */
const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-[\da-f]{2}(?:-|$)/

/** The caller's span, from `traceparent` or else from Datadog's headers. */
export function traceParentIn(headers: Headers): TraceParent | undefined {
  const [, traceId, spanId] = (headers.traceparent && TRACEPARENT.exec(String(headers.traceparent))) || []
  if (traceId) return { traceId, spanId }
  const lowerHalf = hexOf(headers['x-datadog-trace-id'])
  if (!lowerHalf) return undefined
  const upperHalf = /(?:^|,)_dd\.p\.tid=([\da-f]{16})(?:,|$)/.exec(String(headers['x-datadog-tags']))?.[1]
  return { traceId: (upperHalf ?? '0'.repeat(16)) + lowerHalf, spanId: hexOf(headers['x-datadog-parent-id']) }
}

/** Datadog writes 64-bit IDs in decimal. */
function hexOf(decimal: Headers[string]): string | undefined {
  if (typeof decimal !== 'string' || !/^[1-9]\d{0,19}$/.test(decimal)) return undefined
  const hex = BigInt(decimal).toString(16).padStart(16, '0')
  return hex.length === 16 ? hex : undefined
}

interface DatadogTracer {
  scope(): { active(): { context(): { toTraceparent(): string } } | null }
}

/** The span that dd-trace has active, if the application runs it. */
export function datadogSpan(): TraceParent | undefined {
  try {
    const span = (globalThis as { _ddtrace?: DatadogTracer })._ddtrace?.scope().active()
    return span ? traceParentIn({ traceparent: span.context().toTraceparent() }) : undefined
  } catch {
    return undefined
  }
}
