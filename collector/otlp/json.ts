import { slotOfKey } from './key-table.ts'
import {
  emptyValues,
  isAttempt,
  MalformedRequestError,
  SLOT,
  type SpanVisitor,
  STATUS_ERROR,
  type Value,
} from './span.ts'

type Json = Record<string, unknown>

const utf8 = new TextDecoder()
/** An int written as a JSON number with more digits than a double keeps. */
const LONG_INT = /("intValue"\s*:\s*)(-?\d{16,})(?=\s*[,}])/g
const IS_HEX = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\da-f]/i.test(String.fromCharCode(code))))

export function decodeJson(body: Buffer, visitor: SpanVisitor): void {
  const request = parse(utf8.decode(body).replace(LONG_INT, '$1"$2"'))
  if ('resource_spans' in request) {
    throw new MalformedRequestError(
      'OTLP/JSON names its fields in lowerCamelCase: send resourceSpans, not resource_spans.',
    )
  }
  for (const resourceSpans of objectsAt(request, 'resourceSpans')) {
    const attributes = new Map<string, Value>()
    if (isObject(resourceSpans.resource)) {
      for (const { key, value } of objectsAt(resourceSpans.resource, 'attributes'))
        attributes.set(textOf(key), attributeValue(value))
    }
    visitor.resource(attributes)
    for (const scopeSpans of objectsAt(resourceSpans, 'scopeSpans')) {
      for (const span of listAt(scopeSpans, 'spans')) visitSpan(span, visitor)
    }
  }
}

function parse(text: string): Json {
  let request: unknown
  try {
    request = JSON.parse(text)
  } catch (cause) {
    // The parser's message quotes the body, which may hold a secret.
    const position = /at position \d+/.exec((cause as Error).message)?.[0]
    throw new MalformedRequestError(`The body is not valid JSON${position ? ` ${position}` : ''}.`)
  }
  if (!isObject(request)) throw new MalformedRequestError('The body must be a JSON object with resourceSpans.')
  return request
}

function visitSpan(span: unknown, visitor: SpanVisitor): void {
  const attributes = isObject(span) ? (span.attributes ?? []) : undefined
  if (!isObject(span) || !Array.isArray(attributes)) {
    visitor.unreadableSpan('a span must be an object, and its attributes a list')
    return
  }
  const values = emptyValues()
  for (const pair of attributes as (Json | null)[]) {
    const slot = slotOfKey(pair?.key)
    if (slot >= 0) values[slot] = attributeValue(pair?.value)
  }
  if (!isAttempt(values)) {
    visitor.otherSpan()
    return
  }
  const status = span.status as Json | undefined
  visitor.attempt({
    traceId: hexOf(span.traceId),
    spanId: hexOf(span.spanId),
    parentSpanId: values[SLOT.sequenceId] ? '' : hexOf(span.parentSpanId),
    name: textOf(span.name),
    startNs: nanosecondsOf(span.startTimeUnixNano),
    endNs: nanosecondsOf(span.endTimeUnixNano),
    // The spec asks for the number, but general protobuf-to-JSON printers write the name.
    failed: status?.code === STATUS_ERROR || status?.code === 'STATUS_CODE_ERROR',
    statusMessage: textOf(status?.message),
    values,
  })
}

function attributeValue(any: unknown): Value {
  if (!isObject(any)) return null
  if (typeof any.stringValue === 'string') return any.stringValue
  const number = any.intValue ?? any.doubleValue
  if (typeof number === 'number' || typeof number === 'string') return number
  return typeof any.boolValue === 'boolean' ? any.boolValue : null
}

function nanosecondsOf(time: unknown): number {
  return typeof time === 'string' || typeof time === 'number' ? Number(time) : 0
}

/** A pattern would say the same, but it branches on each random digit, which is slower. */
function hexOf(value: unknown): string {
  if (typeof value !== 'string') return ''
  let allHex = 1
  for (let at = 0; at < value.length; at++) allHex &= IS_HEX[value.charCodeAt(at)] ?? 0
  return allHex ? value.toLowerCase() : ''
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : ''
}

function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function listAt(parent: Json, field: string): unknown[] {
  const list = parent[field] ?? []
  if (!Array.isArray(list)) throw new MalformedRequestError(`${field} must be a list.`)
  return list
}

function objectsAt(parent: Json, field: string): Json[] {
  const list = listAt(parent, field)
  if (!list.every(isObject)) throw new MalformedRequestError(`${field} must be a list of objects.`)
  return list
}
