import { SLOT_OF_KEY } from './span.ts'

interface Key {
  slot: number
  text: string
  length: number
  /** Its bytes four at a time, with the last four first. */
  words: Int32Array
}

const bucketOf = (length: number, lastWord: number): number => Math.imul(lastWord + length, 0x9e3779b1) >>> 24
const table: Key[][] = Array.from({ length: 256 }, () => [])

for (const [key, slot] of SLOT_OF_KEY) {
  const bytes = Buffer.from(key)
  const words = [bytes.readInt32LE(bytes.length - 4)]
  for (let at = 0; at < bytes.length - 4; at += 4) words.push(bytes.readInt32LE(at))
  table[bucketOf(bytes.length, words[0] as number)]?.push({
    slot,
    text: key,
    length: bytes.length,
    words: Int32Array.from(words),
  })
}

/** The slot of the attribute whose key is these bytes, or -1. No string is made: a span has a dozen keys. */
export function slotOfKeyBytes(view: DataView, start: number, end: number): number {
  const length = end - start
  if (length < 4) return -1
  const lastWord = view.getInt32(end - 4, true)
  const candidates = table[bucketOf(length, lastWord)] as Key[]
  for (let index = 0; index < candidates.length; index++) {
    const key = candidates[index] as Key
    let same = key.length === length && key.words[0] === lastWord
    for (let at = start, word = 1; same && at < end - 4; at += 4) same = key.words[word++] === view.getInt32(at, true)
    if (same) return key.slot
  }
  return -1
}

const byLength: Key[][] = Array.from({ length: 64 }, (_, length) => table.flat().filter((key) => key.length === length))

/** The same for a key that JSON.parse has just made, which a Map would first have to hash. */
export function slotOfKey(text: unknown): number {
  const candidates = typeof text === 'string' ? byLength[text.length] : undefined
  if (candidates) for (const key of candidates) if (key.text === text) return key.slot
  return -1
}
