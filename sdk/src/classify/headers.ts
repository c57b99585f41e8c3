/** `Headers`, a plain object in any letter case, or a list of names and values, flat or in pairs. */
export type HeadersLike = unknown

const isNamed = (key: string, name: string): boolean => key.length === name.length && key.toLowerCase() === name

function lookUp(headers: object, name: string): unknown {
  if ('get' in headers && typeof headers.get === 'function') return headers.get(name)
  if (!Array.isArray(headers)) {
    const key = Object.keys(headers).find((each) => isNamed(each, name))
    return key && Reflect.get(headers, key)
  }
  if (Array.isArray(headers[0])) return headers.find(([key]) => isNamed(String(key), name))?.[1]
  const index = headers.findIndex((key, at) => at % 2 === 0 && isNamed(String(key), name))
  return index < 0 ? undefined : headers[index + 1]
}

/** The first value of the header with this lower-case name. Never throws. */
export function readHeader(headers: HeadersLike, name: string): string | undefined {
  if (typeof headers !== 'object' || headers === null) return undefined
  try {
    const found = lookUp(headers, name)
    const value = Array.isArray(found) ? found[0] : found
    return value === undefined || value === null ? undefined : String(value).trim()
  } catch {
    return undefined
  }
}
