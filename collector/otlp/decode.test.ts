import fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeJson, encodeProtobuf } from '../../bench/load/encode.ts'
import { traffic, USUAL } from '../../bench/load/traffic.ts'
import { AttemptBatch } from '../../store/write/batch.ts'
import { LIMITS } from '../limits.ts'
import { AttemptMapper } from '../mapping.ts'
import { SeriesRegistry } from '../series-registry.ts'
import { encodingOf } from './encodings.ts'
import { MalformedRequestError } from './span.ts'

const start = Date.UTC(2027, 0, 1)
const shape = { ...USUAL, series: 10, retriedShare: 0.5, spans: 8, timeAt: (progress) => start + progress * 1000 }
const [attempts] = traffic(shape)

function decode(contentType, bytes) {
  const mapper = new AttemptMapper(new SeriesRegistry(1000, () => {}), { from: start - 1000, to: start + 60_000 })
  Array.from(encodingOf(contentType).decode(Buffer.from(bytes), mapper))
  return mapper
}

test.each([encodeJson, encodeProtobuf])('decoding gives back the attempts that were encoded (%#)', (encode) => {
  for (const batch of traffic({ ...shape, series: 200, spans: 5000 })) {
    const { contentType, bytes } = encode(batch)
    expect(decode(contentType, bytes).attempts).toEqual(batch)
  }
})

test('JSON that is decoded in pieces gives what it gives whole, whatever its text and the order of its fields', () => {
  const awkward = '"],}{[\\ ü'
  const batch = [...traffic({ ...shape, spans: 3000, spansPerRequest: 3000 })]
    .flat()
    .map((row) => ({ ...row, library: awkward }))
  const { contentType, bytes } = encodeJson(batch)
  const [{ resource, scopeSpans }] = JSON.parse(bytes.toString()).resourceSpans
  const text = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans: [] }, ...scopeSpans], resource }] }, null, 1)
  expect(text.length).toBeGreaterThan(LIMITS.smallBodyBytes)
  expect(decode(contentType, `\ufeff${text}`).attempts).toEqual(batch)
  for (const broken of [text.slice(0, -1), text.slice(0, text.length / 2), `${text}]`, text.replace('"traceId"', '')]) {
    expect(() => decode(contentType, broken)).toThrow(MalformedRequestError)
  }
})

test('attributes that differ in a single byte are never taken for each other', () => {
  const text = fc.string({ unit: fc.constantFrom('\0', 'a', '\u0080', '\x7f'), minLength: 14, maxLength: 16 })
  const property = fc.property(
    text,
    fc.array(fc.tuple(fc.nat(13), fc.constantFrom('\0', 'a', 'b'))),
    (first, changes) => {
      const names = [first, ...changes.map(([at, unit]) => first.slice(0, at) + unit + first.slice(at + 1))]
      const { contentType, bytes } = encodeProtobuf(names.map((library) => ({ ...attempts[0], library })))
      expect(decode(contentType, bytes).attempts.map(({ library }) => library)).toEqual(names)
    },
  )
  fc.assert(property, { seed: 10, numRuns: 300 })
})

test('an ID of any length and in any script is read as it was sent', () => {
  const unit = fc.constantFrom('a', '\0', '\x7f', '\x80', 'é', '🚀', 'x'.repeat(31))
  const ids = fc.sample(fc.string({ unit, minLength: 1, maxLength: 5 }), { seed: 11, numRuns: 1000 })
  const { contentType, bytes } = encodeProtobuf(ids.map((correlationId) => ({ ...attempts[0], correlationId })))
  expect(decode(contentType, bytes).attempts.map(({ correlationId }) => correlationId)).toEqual(ids)
})

function expectStorableOrRefused(contentType, bytes) {
  let mapper
  try {
    mapper = decode(contentType, bytes)
  } catch (error) {
    expect(error).toBeInstanceOf(MalformedRequestError)
    return
  }
  for (const row of mapper.attempts) {
    expect(row.traceId + row.spanId).toMatch(/^[\da-f]{48}$/)
    expect(
      [row.startUs, row.durationUs, row.attempt, row.folded].every(
        (value) => Number.isSafeInteger(value) && value >= 0,
      ),
    ).toBe(true)
    expect((row.series.operation + row.errorMessage).isWellFormed()).toBe(true)
  }
  expect(new AttemptBatch().add(mapper.attempts).toBlock().rows.length).toBeGreaterThan(0)
}

test.each([encodeJson, encodeProtobuf])('mutated and truncated bodies give sound rows or a refusal (%#)', (encode) => {
  const { contentType, bytes } = encode(attempts)
  const place = fc.nat(bytes.length - 1)
  const property = fc.property(
    fc.array(fc.tuple(place, fc.nat(255)), { maxLength: 6 }),
    fc.option(place, { freq: 2 }),
    (changes, cut) => {
      const mutated = Buffer.from(bytes)
      for (const [at, byte] of changes) mutated[at] = byte
      expectStorableOrRefused(contentType, mutated.subarray(0, cut ?? undefined))
    },
  )
  fc.assert(property, { seed: 8, numRuns: 2000 })
})

test("any JSON value in one span's field never costs its neighbours", () => {
  const { contentType, bytes } = encodeJson(attempts)
  const fields = ['traceId', 'spanId', 'name', 'startTimeUnixNano', 'endTimeUnixNano', 'status', 'attributes']
  const property = fc.property(fc.oneof(fc.constantFrom(...fields), fc.nat(9)), fc.jsonValue(), (field, value) => {
    const request = JSON.parse(bytes.toString())
    const [span] = request.resourceSpans[0].scopeSpans[0].spans
    if (typeof field === 'string') span[field] = value
    else span.attributes[field].value = { intValue: value }
    expectStorableOrRefused(contentType, JSON.stringify(request))
    expect(decode(contentType, JSON.stringify(request)).attempts.slice(-7)).toEqual(attempts.slice(1))
  })
  fc.assert(property, { seed: 9, numRuns: 500 })
})

test('a value nested 100,000 deep is passed over', () => {
  const { contentType, bytes } = encodeJson(attempts)
  const deep = `${'{"arrayValue":{"values":['.repeat(100_000)}${']}}'.repeat(100_000)}`
  const text = bytes.toString().replace('{"key":"retry.library"', `{"key":"deep","value":${deep}},$&`)
  expect(decode(contentType, text).attempts).toEqual(attempts)
})
