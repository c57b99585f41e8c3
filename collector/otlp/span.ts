import { ATTR, PROCESS_ATTR } from '@retrylens/sdk/attributes'

/** An attribute's value. An int too large for a double is its digits; lists, maps and bytes are null. */
export type Value = string | number | boolean | null

const KEYS = { ...ATTR, serverAddress: 'server.address' } as const

/** Where each attribute that we use lies in `Span.values`. All others are passed over unread. */
export const SLOT = Object.fromEntries(Object.keys(KEYS).map((name, slot) => [name, slot])) as Record<
  keyof typeof KEYS,
  number
>
export const SLOT_OF_KEY = new Map<string, number>(Object.values(KEYS).map((key, slot) => [key, slot]))

/** The attributes that name a sender's machine, best first. */
export const HOST_KEYS = ['host.name', 'k8s.pod.name', 'service.instance.id']

/** The attributes of a resource that we use. */
export const RESOURCE_KEYS = new Set<unknown>([
  'service.name',
  'service.version',
  'deployment.environment.name',
  'deployment.environment',
  ...HOST_KEYS,
  ...Object.values(PROCESS_ATTR),
])

/** A span as either encoding gives it, before any check. */
export interface Span {
  /** Lower-case hex, of any length; empty when absent or not hex. */
  traceId: string
  spanId: string
  parentSpanId: string
  name: string
  /** Rounded to a double, as a JSON number is, so that every encoding of one span gives one identity. */
  startNs: number
  endNs: number
  failed: boolean
  statusMessage: string
  values: (Value | undefined)[]
}

export function emptyValues(): (Value | undefined)[] {
  return new Array(SLOT_OF_KEY.size)
}

export function isAttempt(values: Span['values']): boolean {
  const copy = values[SLOT.copy]
  return values[SLOT.attempt] !== undefined && copy !== true && copy !== 'true'
}

/** What a decoder reports, in order: a resource, then its spans. */
export interface SpanVisitor {
  resource(attributes: Map<string, Value>): void
  attempt(span: Span): void
  otherSpan(): void
  unreadableSpan(reason: string): void
}

export const STATUS_ERROR = 2

/** The request as a whole cannot be read. */
export class MalformedRequestError extends Error {}

/** Reading the request would take more than its share of memory or time. */
export class RequestTooLargeError extends Error {}

/** Work that can be paused at each `yield`. */
export type Steps<Result = void> = Generator<void, Result>
