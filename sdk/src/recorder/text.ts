export const MAX_NAME = 256
export const MAX_TEXT = 1024

/** At most `limit` characters. JavaScript callers pass numbers too. */
export function bounded(value: string, limit: number): string {
  const text = String(value)
  // A slice would keep the whole text alive. Going through bytes also repairs a character that was cut in half.
  return text.length <= limit ? text : Buffer.from(text.slice(0, limit)).toString()
}
