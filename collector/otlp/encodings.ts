import protobuf from 'protobufjs/minimal.js'
import { decodeJson } from './json.ts'
import { decodeProtobuf } from './protobuf.ts'
import type { SpanVisitor, Steps } from './span.ts'

export interface PartialSuccess {
  rejectedSpans: number
  errorMessage: string
}

/** OTLP answers in the encoding of the request. */
export interface Encoding {
  contentType: string
  decode(body: Buffer, visitor: SpanVisitor): Steps
  /** An ExportTraceServiceResponse. */
  success(partial: PartialSuccess | undefined): string | Uint8Array
  /** A google.rpc.Status. */
  failure(code: number, message: string): string | Uint8Array
}

export const JSON_ENCODING: Encoding = {
  contentType: 'application/json',
  decode: decodeJson,
  success: (partial) =>
    JSON.stringify({ partialSuccess: partial && { ...partial, rejectedSpans: String(partial.rejectedSpans) } }),
  failure: (code, message) => JSON.stringify({ code, message }),
}

/** Both answers are a number in field 1 and a text in field 2. */
const numberAndText = (number: number, text: string): Uint8Array =>
  protobuf.Writer.create().uint32(0x08).uint32(number).uint32(0x12).string(text).finish()

const PROTOBUF_ENCODING: Encoding = {
  contentType: 'application/x-protobuf',
  decode: decodeProtobuf,
  success: (partial) =>
    partial
      ? protobuf.Writer.create().uint32(0x0a).bytes(numberAndText(partial.rejectedSpans, partial.errorMessage)).finish()
      : '',
  failure: numberAndText,
}

export function encodingOf(contentType: string | undefined): Encoding | undefined {
  const type = contentType?.split(';')[0]?.trim().toLowerCase()
  return [JSON_ENCODING, PROTOBUF_ENCODING].find((encoding) => encoding.contentType === type)
}
