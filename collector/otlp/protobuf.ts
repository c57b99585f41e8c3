import protobuf from 'protobufjs/minimal.js'
import { LIMITS } from '../limits.ts'
import { hexText, uniqueText } from './id-text.ts'
import { slotOfKeyBytes } from './key-table.ts'
import { type Pair, PairMemo } from './pair-memo.ts'
import {
  emptyValues,
  isAttempt,
  MalformedRequestError,
  RESOURCE_KEYS,
  RequestTooLargeError,
  SLOT,
  SLOT_OF_KEY,
  type Span,
  type SpanVisitor,
  STATUS_ERROR,
  type Steps,
  type Value,
} from './span.ts'
import { repeatedText } from './text-cache.ts'

// A tag is the field's number in opentelemetry-proto, then three bits for its wire type.
const varint = (field: number): number => field << 3
const fixed64 = (field: number): number => (field << 3) | 1
const sized = (field: number): number => (field << 3) | 2

const REQUEST_RESOURCE_SPANS = sized(1)
const RESOURCE_SPANS_RESOURCE = sized(1)
const RESOURCE_SPANS_SCOPE_SPANS = sized(2)
const RESOURCE_ATTRIBUTE = sized(1)
const SCOPE_SPANS_SPAN = sized(2)
const SPAN_TRACE_ID = sized(1)
const SPAN_ID = sized(2)
const SPAN_PARENT_ID = sized(4)
const SPAN_NAME = sized(5)
const SPAN_START = fixed64(7)
const SPAN_END = fixed64(8)
const SPAN_ATTRIBUTE = sized(9)
const SPAN_STATUS = sized(15)
const STATUS_MESSAGE = sized(2)
const STATUS_CODE = varint(3)
const PAIR_KEY = sized(1)
const PAIR_VALUE = sized(2)
const VALUE_STRING = sized(1)
const VALUE_BOOL = varint(2)
const VALUE_INT = varint(3)
const VALUE_DOUBLE = fixed64(4)

const STEP_BYTES = 32 * 1024
const WORD = 2 ** 32
const UNIQUE_SLOTS = new Set([SLOT.sequenceId, SLOT.parentSequenceId, SLOT.correlationId, SLOT.idempotencyKeyHash])
const REPEATS = [...SLOT_OF_KEY.values()].map((slot) => !UNIQUE_SLOTS.has(slot))

export function* decodeProtobuf(body: Buffer, visitor: SpanVisitor): Steps {
  try {
    yield* new RequestWalker(body, visitor).request()
  } catch (cause) {
    if (cause instanceof RequestTooLargeError) throw cause
    throw new MalformedRequestError(`The body is not an OTLP protobuf message: ${(cause as Error).message}.`, { cause })
  }
}

/** Walks the bytes and builds only what we keep. Nested values are skipped by length, so their depth costs nothing. */
class RequestWalker {
  readonly #bytes: Buffer
  readonly #view: DataView
  readonly #reader: protobuf.Reader
  readonly #visitor: SpanVisitor
  readonly #memo: PairMemo
  /** Where the key and the value of the last pair lie. */
  #keyStart = 0
  #keyEnd = 0
  #valueStart = 0
  #valueEnd = 0
  /** Fields read since the last pause. */
  #fields = 0

  constructor(bytes: Buffer, visitor: SpanVisitor) {
    this.#bytes = bytes
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
    this.#reader = protobuf.Reader.create(bytes)
    this.#visitor = visitor
    this.#memo = new PairMemo(this.#view)
  }

  *request(): Steps {
    const reader = this.#reader
    let pauseAt = STEP_BYTES
    for (let end = 0; this.#next(REQUEST_RESOURCE_SPANS, this.#bytes.length); reader.pos = end) {
      end = this.#endOfField(this.#bytes.length)
      // Fields may come in any order, and the spans need their resource first.
      const start = reader.pos
      this.#visitor.resource(this.#resource(end))
      reader.pos = start
      for (let scopeEnd = 0; this.#next(RESOURCE_SPANS_SCOPE_SPANS, end); reader.pos = scopeEnd) {
        scopeEnd = this.#endOfField(end)
        for (let spanEnd = 0; this.#next(SCOPE_SPANS_SPAN, scopeEnd); reader.pos = spanEnd) {
          spanEnd = this.#endOfField(scopeEnd)
          this.#guardedSpan(spanEnd)
          if (spanEnd < pauseAt) continue
          pauseAt = spanEnd + STEP_BYTES
          this.#fields = 0
          yield
        }
      }
    }
  }

  #resource(end: number): Map<string, Value> {
    const reader = this.#reader
    const attributes = new Map<string, Value>()
    for (let resourceEnd = 0; this.#next(RESOURCE_SPANS_RESOURCE, end); reader.pos = resourceEnd) {
      resourceEnd = this.#endOfField(end)
      for (let pairEnd = 0; this.#next(RESOURCE_ATTRIBUTE, resourceEnd); reader.pos = pairEnd) {
        pairEnd = this.#endOfField(resourceEnd)
        this.#locatePair(pairEnd)
        const key = repeatedText(this.#bytes, this.#view, this.#keyStart, this.#keyEnd)
        if (RESOURCE_KEYS.has(key)) attributes.set(key, this.#pairValue(true))
      }
    }
    return attributes
  }

  /** Moves past the next tag of this kind; false when there is none before the end. */
  #next(wanted: number, end: number): boolean {
    while (this.#reader.pos < end) {
      const tag = this.#varint()
      if (tag === wanted) {
        this.#countField()
        return true
      }
      this.#skip(tag, end)
    }
    return false
  }

  #guardedSpan(end: number): void {
    let span: Span | undefined
    try {
      span = this.#span(end)
    } catch (error) {
      if (error instanceof RequestTooLargeError) throw error
      this.#visitor.unreadableSpan(`its bytes are not a Span message (${(error as Error).message})`)
      return
    }
    if (span) this.#visitor.attempt(span)
    else this.#visitor.otherSpan()
  }

  #span(end: number): Span | undefined {
    const reader = this.#reader
    const values = emptyValues()
    // Most spans may not be attempts, so their fields are only located at first.
    let [traceIdAt, spanIdAt, parentIdAt, nameAt, statusAt, startNs, endNs] = [0, 0, 0, 0, 0, 0, 0]
    while (reader.pos < end) {
      this.#knownAttributes(end, values)
      if (reader.pos === end) break
      const tag = this.#varint()
      if (tag === SPAN_ATTRIBUTE) {
        const pairEnd = this.#endOfField(end)
        const { slot, value } = this.#attribute(pairEnd)
        if (slot >= 0) values[slot] = value
        reader.pos = pairEnd
        continue
      }
      const at = reader.pos
      this.#skip(tag, end)
      if (tag === SPAN_TRACE_ID) traceIdAt = at
      else if (tag === SPAN_ID) spanIdAt = at
      else if (tag === SPAN_PARENT_ID) parentIdAt = at
      else if (tag === SPAN_NAME) nameAt = at
      else if (tag === SPAN_STATUS) statusAt = at
      else if (tag === SPAN_START) startNs = this.#fixed64(at)
      else if (tag === SPAN_END) endNs = this.#fixed64(at)
    }
    if (!isAttempt(values)) return undefined

    const span: Span = {
      traceId: this.#seek(traceIdAt) ? this.#hex(end) : '',
      spanId: this.#seek(spanIdAt) ? this.#hex(end) : '',
      parentSpanId: !values[SLOT.sequenceId] && this.#seek(parentIdAt) ? this.#hex(end) : '',
      name: this.#seek(nameAt) ? this.#text(end, true) : '',
      startNs,
      endNs,
      failed: false,
      statusMessage: '',
      values,
    }
    if (this.#seek(statusAt)) this.#status(this.#endOfField(end), span)
    return span
  }

  /** Reads on while the fields are short attributes that this request has had before. */
  #knownAttributes(end: number, values: Span['values']): void {
    const bytes = this.#bytes
    let at = this.#reader.pos
    while (at + 2 < end && bytes[at] === SPAN_ATTRIBUTE) {
      const length = bytes[at + 1] as number
      const known = length < 0x80 && at + 2 + length <= end ? this.#memo.find(at + 2, at + 2 + length) : undefined
      if (known === undefined) break
      if (known.slot >= 0) values[known.slot] = known.value
      at += 2 + length
    }
    this.#reader.pos = at
  }

  #attribute(end: number): Pair {
    const start = this.#reader.pos
    this.#locatePair(end)
    const slot = slotOfKeyBytes(this.#view, this.#keyStart, this.#keyEnd)
    const repeats = slot < 0 || (REPEATS[slot] as boolean)
    const pair = { start, end, slot, value: slot < 0 ? null : this.#pairValue(repeats) }
    if (repeats) this.#memo.keep(pair)
    return pair
  }

  #status(end: number, span: Span): void {
    const reader = this.#reader
    while (reader.pos < end) {
      const tag = this.#varint()
      if (tag === STATUS_CODE) span.failed = reader.uint32() === STATUS_ERROR
      else if (tag === STATUS_MESSAGE) span.statusMessage = this.#text(end, true)
      else this.#skip(tag, end)
    }
  }

  #locatePair(end: number): void {
    this.#countField()
    const reader = this.#reader
    this.#keyStart = this.#keyEnd = this.#valueStart = this.#valueEnd = 0
    while (reader.pos < end) {
      const tag = this.#varint()
      if (tag === PAIR_KEY) {
        this.#keyEnd = this.#endOfField(end)
        this.#keyStart = reader.pos
        reader.pos = this.#keyEnd
      } else if (tag === PAIR_VALUE) {
        this.#valueEnd = this.#endOfField(end)
        this.#valueStart = reader.pos
        reader.pos = this.#valueEnd
      } else this.#skip(tag, end)
    }
  }

  #pairValue(repeats: boolean): Value {
    if (this.#valueStart === this.#valueEnd) return null
    const reader = this.#reader
    reader.pos = this.#valueStart
    const tag = this.#varint()
    if (tag === VALUE_STRING) return this.#text(this.#valueEnd, repeats)
    if (tag === VALUE_DOUBLE) return reader.double()
    if (tag === VALUE_BOOL) return reader.bool()
    if (tag !== VALUE_INT) return null
    // Up to four bytes of varint hold 28 bits.
    if (this.#valueEnd - reader.pos <= 4) return this.#varint()
    const { low, high } = reader.int64()
    const whole = (BigInt(high) << 32n) + BigInt(low >>> 0)
    return Number.isSafeInteger(Number(whole)) ? Number(whole) : String(whole)
  }

  #text(limit: number, repeats: boolean): string {
    const end = this.#endOfField(limit)
    const start = this.#reader.pos
    this.#reader.pos = end
    return repeats ? repeatedText(this.#bytes, this.#view, start, end) : uniqueText(this.#bytes, start, end)
  }

  #hex(limit: number): string {
    const end = this.#endOfField(limit)
    const start = this.#reader.pos
    this.#reader.pos = end
    return hexText(this.#bytes, start, end)
  }

  /** Moves to a field that was located; false when the span lacks it. */
  #seek(at: number): boolean {
    this.#reader.pos = at
    return at > 0
  }

  #fixed64(at: number): number {
    return this.#view.getUint32(at, true) + this.#view.getUint32(at + 4, true) * WORD
  }

  /** Nearly every tag and length is a single byte. */
  #varint(): number {
    const byte = this.#bytes[this.#reader.pos] ?? 0x80
    if (byte >= 0x80) return this.#reader.uint32()
    this.#reader.pos++
    return byte
  }

  /** Reads a field's length, and gives where the field ends. */
  #endOfField(limit: number): number {
    const end = this.#varint() + this.#reader.pos
    if (end > limit) throw new RangeError('a field runs past the end of its message')
    return end
  }

  #countField(): void {
    if (++this.#fields > LIMITS.valuesAtOnce) {
      throw new RequestTooLargeError('The body has far more fields than any batch of spans; send smaller batches.')
    }
  }

  #skip(tag: number, limit: number): void {
    this.#countField()
    const wireType = tag & 7
    if (wireType === 2) this.#reader.pos = this.#endOfField(limit)
    else if (tag < 8 || wireType === 3) throw new RangeError('a field has a number or type that OTLP never uses')
    else this.#reader.skipType(wireType)
    if (this.#reader.pos > limit) throw new RangeError('a field runs past the end of its message')
  }
}
