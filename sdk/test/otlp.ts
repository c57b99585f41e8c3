import protobuf from 'protobufjs'

/** The fields of OTLP's messages that tests look at. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Request { repeated ResourceSpans resourceSpans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; }
  message Resource { repeated Pair attributes = 1; }
  message ScopeSpans { repeated Span spans = 2; }
  message Span {
    bytes traceId = 1; bytes spanId = 2; bytes parentSpanId = 4; string name = 5;
    fixed64 startTimeUnixNano = 7; fixed64 endTimeUnixNano = 8; repeated Pair attributes = 9; SpanStatus status = 15;
  }
  message SpanStatus { string message = 2; }
  message Pair { string key = 1; Value value = 2; }
  message Value { oneof value { string text = 1; bool flag = 2; int64 whole = 3; double real = 4; } }
  message Response { PartialSuccess partialSuccess = 1; }
  message PartialSuccess { int64 rejectedSpans = 1; string errorMessage = 2; }
  message Status { int32 code = 1; string message = 2; }
`)

export function decodeRequest(body: Buffer) {
  const type = root.lookupType('Request')
  return type.toObject(type.decode(body), { longs: String })
}

export const encodeAnswer = (type: 'Response' | 'Status', fields: object): Uint8Array =>
  root.lookupType(type).encode(fields).finish()
