import { LIMITS } from '../limits.ts'
import { MalformedRequestError, RequestTooLargeError, type Steps } from './span.ts'

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}')
/** In a request, a resource's attributes are a list at depth 5, and spans are one at depth 6. */
const LIST_DEPTH = 5
const PIECE_BYTES = 128 * 1024

/** A large body, cut up so that no more than a piece of it is ever parsed at once. */
export interface Outline {
  /** The body, with each deep list replaced by `[n]`. */
  parts: Buffer[]
  /** List n as pieces, each of them some items with commas between. */
  lists: Buffer[][]
}

/** JSON.parse needs up to 50 times a text's size and cannot pause, so this finds where the text may be cut. */
export function* outline(bytes: Buffer): Steps<Outline> {
  const parts: Buffer[] = []
  const lists: Buffer[][] = []
  let [depth, listDepth, start, values, outerValues, allValues] = [0, 0, 0, 0, 0, 0]
  let pieces: Buffer[] = []

  for (let at = 0, pauseAt = PIECE_BYTES; at < bytes.length; at++) {
    if (at > pauseAt) {
      pauseAt = at + PIECE_BYTES
      if (values > LIMITS.valuesAtOnce || allValues > LIMITS.values) throw tooManyValues()
      yield
    }
    const byte = bytes[at]
    if (byte === QUOTE) {
      at = endOfString(bytes, at)
    } else if (byte === COMMA) {
      values++
      allValues++
      if (depth !== listDepth || depth === 0 || at - start < PIECE_BYTES) continue
      pieces.push(bytes.subarray(start, at))
      ;[start, values] = [at + 1, 0]
    } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
      values++
      allValues++
      if (++depth < LIST_DEPTH || listDepth > 0 || byte === OPEN_OBJECT) continue
      parts.push(bytes.subarray(start, at + 1), Buffer.from(String(lists.length)))
      // Keeping a list apart costs as much as several values.
      ;[listDepth, start, outerValues, values, pieces] = [depth, at + 1, values + 4, 0, []]
    } else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && depth-- === listDepth && listDepth > 0) {
      pieces.push(bytes.subarray(start, at))
      lists.push(pieces)
      ;[listDepth, start, values] = [0, at, outerValues]
      if (values > LIMITS.valuesAtOnce) throw tooManyValues()
    }
  }
  if (depth !== 0) throw new MalformedRequestError('The body is not valid JSON: its brackets do not match.')
  parts.push(bytes.subarray(start))
  return { parts, lists }
}

function endOfString(bytes: Buffer, opening: number): number {
  let at = opening + 1
  while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1
  return at
}

function tooManyValues(): RequestTooLargeError {
  return new RequestTooLargeError('The body has far more JSON values than any batch of spans; send smaller batches.')
}
