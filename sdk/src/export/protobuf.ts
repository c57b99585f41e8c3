/** What sending needs of OpenTelemetry. It is loaded at the first request. */
import { ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer'
import { bounded, MAX_NAME } from '../recorder/text.ts'

export { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto'

interface Answer {
  message?: string | undefined
  detail?: string
  partialSuccess?: { rejectedSpans?: number | string; errorMessage?: string }
}

/** The text of an OTLP error or partial success. What stands before a collector, such as a proxy, answers in JSON. */
export function explanationIn(status: number, contentType: string | undefined, body: Buffer): string | undefined {
  try {
    const { message, detail, partialSuccess }: Answer = contentType?.includes('protobuf')
      ? decode(status, body)
      : JSON.parse(body.toString())
    const rejected = Number(partialSuccess?.rejectedSpans)
    const text =
      rejected > 0 ? `${rejected} spans: ${partialSuccess?.errorMessage}` : status >= 300 && (message ?? detail)
    return text ? bounded(text, 2 * MAX_NAME) : undefined
  } catch {
    return undefined
  }
}

function decode(status: number, body: Buffer): Answer {
  if (status < 300) return ProtobufTraceSerializer.deserializeResponse(body)
  // The library reads no errors. One has the fields of a partial success, so it is given that tag and a length.
  const head = Buffer.of(0x0a, 0x80 | (body.length & 0x7f), body.length >> 7)
  const { partialSuccess } = ProtobufTraceSerializer.deserializeResponse(Buffer.concat([head, body]))
  return { message: partialSuccess?.errorMessage }
}
