import { randomBytes } from 'node:crypto'
import { ATTR } from '@retrylens/sdk/attributes'

type AttributeValue = string | number | boolean

/** A span in brief. The keys of `ATTR` set those attributes; by default it is a first-try success, now. */
export type SpanSpec = Partial<Record<keyof typeof ATTR, AttributeValue | undefined>> & {
  environment?: string
  service?: string
  version?: string
  operation?: string
  /** Epoch milliseconds. */
  time?: number
  durationMs?: number
  traceId?: string
  spanId?: string
  parentSpanId?: string
  message?: string
  attributes?: Record<string, AttributeValue>
  /** Further attributes of its resource. */
  resource?: Record<string, AttributeValue>
  /** Replaces fields of the OTLP span itself. */
  raw?: Record<string, unknown>
}

export const randomHex = (bytes: number): string => randomBytes(bytes).toString('hex')

/** Gives the span its IDs and time, so that sending it twice sends the same span. */
export function fixed(spec: SpanSpec = {}): SpanSpec {
  return { traceId: randomHex(16), spanId: randomHex(8), time: Date.now(), ...spec }
}

function pairs(attributes: Record<string, AttributeValue | undefined>): object[] {
  return Object.entries(attributes).flatMap(([key, value]): object[] => {
    if (value === undefined) return []
    if (typeof value === 'string') return [{ key, value: { stringValue: value } }]
    if (typeof value === 'boolean') return [{ key, value: { boolValue: value } }]
    return [{ key, value: Number.isInteger(value) ? { intValue: value } : { doubleValue: value } }]
  })
}

const nanoseconds = (ms: number): string => `${Math.round(ms * 1000)}000`

function toSpan(brief: SpanSpec): object {
  const spec: SpanSpec = { attempt: 1, dependency: 'payments', outcome: 'success', ...fixed(brief) }
  const named = Object.entries(ATTR).map(([name, key]) => [key, spec[name as keyof typeof ATTR]])
  return {
    traceId: spec.traceId,
    spanId: spec.spanId,
    parentSpanId: spec.parentSpanId,
    name: spec.operation ?? 'charge',
    kind: 1,
    startTimeUnixNano: nanoseconds(spec.time as number),
    endTimeUnixNano: nanoseconds((spec.time as number) + (spec.durationMs ?? 10)),
    attributes: pairs({ ...Object.fromEntries(named), ...spec.attributes }),
    status: (spec.outcome ?? 'success') === 'success' && !spec.message ? {} : { code: 2, message: spec.message },
    ...spec.raw,
  }
}

/** An ExportTraceServiceRequest as OTLP/JSON. */
export function otlpRequest(specs: readonly SpanSpec[]): { resourceSpans: object[] } {
  const resources = new Map<string, object[]>()
  for (const spec of specs) {
    const { service = 'shop', environment, version } = spec
    const key = JSON.stringify({
      'service.name': service,
      'deployment.environment.name': environment,
      'service.version': version,
      ...spec.resource,
    })
    const spans = resources.get(key) ?? []
    spans.push(toSpan(spec))
    resources.set(key, spans)
  }
  return {
    resourceSpans: [...resources].map(([key, spans]) => ({
      resource: { attributes: pairs(JSON.parse(key)) },
      scopeSpans: [{ spans }],
    })),
  }
}

/** One call: `failures` failed attempts 100 ms apart, then a last one as `spec` says. */
export function call(failures: number, spec: SpanSpec = {}): SpanSpec[] {
  const first = fixed({ time: Date.now() - failures * 100, ...spec })
  return Array.from({ length: failures + 1 }, (_, index) => ({
    sequenceId: first.spanId,
    ...first,
    ...(index < failures && { outcome: 'retry', stopReason: undefined, errorClass: spec.errorClass ?? 'transient' }),
    spanId: index === 0 ? first.spanId : randomHex(8),
    attempt: index + 1,
    time: (first.time as number) + index * 100,
    backoffMs: index === 0 ? 0 : 90,
  }))
}
