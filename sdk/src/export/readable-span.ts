import { type HrTime, SpanKind, SpanStatusCode } from '@opentelemetry/api'
import type { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto'
import { SCOPE_NAME } from '../recorder/otel.ts'
import type { Batch } from './transport.ts'

export type ReadableSpan = Parameters<OTLPTraceExporter['export']>[0][number]

function hrTime(epochMs: number): HrTime {
  const seconds = Math.floor(epochMs / 1000)
  return [seconds, Math.floor((epochMs - seconds * 1000) * 1000) * 1000]
}

const SCOPE = { name: SCOPE_NAME }
const SUCCEEDED = { code: SpanStatusCode.UNSET }
const NONE: never[] = []

/** As much of a finished OpenTelemetry span as the exporter reads. */
export function readableSpans(batch: Batch): ReadableSpan[] {
  const resource = { attributes: batch.resource }
  return batch.spans.map(({ name, traceId, spanId, parentSpanId, startMs, durationMs, attributes, errorText }) => ({
    name,
    kind: SpanKind.INTERNAL,
    spanContext: () => ({ traceId, spanId, traceFlags: 1 }),
    parentSpanContext: parentSpanId === undefined ? undefined : { spanId: parentSpanId },
    startTime: hrTime(startMs),
    endTime: hrTime(startMs + durationMs),
    status: errorText === undefined ? SUCCEEDED : { code: SpanStatusCode.ERROR, message: errorText },
    attributes,
    links: NONE,
    events: NONE,
    resource,
    instrumentationScope: SCOPE,
  })) as unknown as ReadableSpan[]
}
