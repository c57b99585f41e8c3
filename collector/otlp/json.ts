import { LIMITS } from '../limits.ts'
import { outline } from './json-outline.ts'
import { slotOfKey } from './key-table.ts'
import {
  emptyValues,
  isAttempt,
  MalformedRequestError,
  RESOURCE_KEYS,
  SLOT,
  type SpanVisitor,
  STATUS_ERROR,
  type Steps,
  type Value,
} from './span.ts'

type Json = Record<string, unknown>

const utf8 = new TextDecoder()
/** An int written as a JSON number with more digits than a double keeps. */
const LONG_INT = /("intValue"\s*:\s*)(-?\d{16,})(?=\s*[,}])/g
const IS_HEX = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\da-f]/i.test(String.fromCharCode(code))))

export function* decodeJson(body: Buffer, visitor: SpanVisitor): Steps {
  const outlined = body.length > LIMITS.smallBodyBytes ? yield* outline(body) : undefined
  const request = parse(utf8.decode(outlined ? Buffer.concat(outlined.parts) : body), !outlined)
  /** The items of a resource's attributes or of a scope's spans, some at a time. */
  function* itemsAt(parent: Json, field: string): Generator<unknown[]> {
    const list = listAt(parent, field)
    if (!outlined) yield list
    else
      for (const piece of outlined.lists[list[0] as number] ?? []) yield parse(`[${utf8.decode(piece)}]`) as unknown[]
  }

  if (!isObject(request)) throw new MalformedRequestError('The body must be a JSON object with resourceSpans.')
  if ('resource_spans' in request) {
    throw new MalformedRequestError(
      'OTLP/JSON names its fields in lowerCamelCase: send resourceSpans, not resource_spans.',
    )
  }
  for (const resourceSpans of objects(listAt(request, 'resourceSpans'), 'resourceSpans')) {
    const attributes = new Map<string, Value>()
    for (const pairs of isObject(resourceSpans.resource) ? itemsAt(resourceSpans.resource, 'attributes') : []) {
      for (const { key, value } of objects(pairs, 'attributes'))
        if (RESOURCE_KEYS.has(key)) attributes.set(textOf(key), attributeValue(value))
      yield
    }
    visitor.resource(attributes)
    for (const scopeSpans of objects(listAt(resourceSpans, 'scopeSpans'), 'scopeSpans')) {
      for (const spans of itemsAt(scopeSpans, 'spans')) {
        for (const span of spans) visitSpan(span, visitor)
        yield
      }
    }
  }
}

function parse(text: string, isWholeBody = false): unknown {
  try {
    return JSON.parse(text.replace(LONG_INT, '$1"$2"'))
  } catch (cause) {
    // The parser's message quotes the body, which may hold a secret.
    const position = isWholeBody && /at position \d+/.exec((cause as Error).message)?.[0]
    throw new MalformedRequestError(`The body is not valid JSON${position ? ` ${position}` : ''}.`)
  }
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

function objects(list: unknown[], field: string): Json[] {
  if (!list.every(isObject)) throw new MalformedRequestError(`${field} must be a list of objects.`)
  return list
}
