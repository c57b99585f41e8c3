import { clip } from '../../model/words.ts'

/** About 6,000 tokens. */
export const MAX_ANSWER_LENGTH = 20_000
const LIST_LENGTHS = [200, 100, 50, 25, 12, 6, 3, 1, 0]
const MAX_TEXT_LENGTH = 500

export interface Shortened {
  data: unknown
  /** How many items were cut from the end of the lists at each path. */
  omitted?: Record<string, number>
}

/** Cuts every list to the greatest length at which the whole answer fits, and says what was cut. */
export function shorten(answer: unknown): Shortened {
  let shortened: Shortened = { data: answer }
  for (const length of LIST_LENGTHS) {
    const omitted: Record<string, number> = {}
    const data = cut(answer, '', length, omitted)
    shortened = Object.keys(omitted).length > 0 ? { data, omitted } : { data }
    if (JSON.stringify(shortened).length <= MAX_ANSWER_LENGTH) break
  }
  return shortened
}

function cut(value: unknown, path: string, length: number, omitted: Record<string, number>): unknown {
  if (typeof value === 'string') return clip(value, MAX_TEXT_LENGTH)
  if (typeof value === 'number') return Number.isInteger(value) ? value : Number(value.toPrecision(4))
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) {
    if (value.length > length) omitted[path] = (omitted[path] ?? 0) + value.length - length
    return value.slice(0, length).map((item) => cut(item, path, length, omitted))
  }
  const known = Object.entries(value).filter(([, field]) => field !== null)
  return Object.fromEntries(
    known.map(([key, field]) => [key, cut(field, path ? `${path}.${key}` : key, length, omitted)]),
  )
}
