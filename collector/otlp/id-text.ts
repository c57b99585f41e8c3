// An ID is so short that a call into Node to decode it costs several times as much as these loops.

const MAX_LENGTH = 64
const HEX_DIGITS = Buffer.from('0123456789abcdef')
/** A list of character codes for each length. */
const CODES = Array.from({ length: MAX_LENGTH + 1 }, (_, length) => Array.from({ length }, () => 0))

export function hexText(bytes: Buffer, start: number, end: number): string {
  const codes = CODES[2 * (end - start)]
  if (!codes) return bytes.toString('hex', start, end)
  for (let at = start, index = 0; at < end; at++) {
    const byte = bytes[at] as number
    codes[index++] = HEX_DIGITS[byte >> 4] as number
    codes[index++] = HEX_DIGITS[byte & 15] as number
  }
  return String.fromCharCode(...codes)
}

/** Decodes UTF-8 that rarely repeats. */
export function uniqueText(bytes: Buffer, start: number, end: number): string {
  const codes = CODES[end - start]
  let bits = 0
  if (codes) for (let at = start; at < end; at++) bits |= codes[at - start] = bytes[at] as number
  return codes && bits < 0x80 ? String.fromCharCode(...codes) : bytes.toString('utf8', start, end)
}
