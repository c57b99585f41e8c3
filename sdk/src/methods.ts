import { type HeadersLike, readHeader } from './classify/headers.ts'

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'QUERY'])
const IDEMPOTENT_METHODS = new Set([...SAFE_METHODS, 'PUT', 'DELETE'])

/** `toUpperCase` is a call into the runtime, which the usual methods are spared. */
const USUAL_METHODS = new Map(
  [...IDEMPOTENT_METHODS, 'POST', 'PATCH'].flatMap((name) => [
    [name, name],
    [name.toLowerCase(), name],
  ]),
)
/** The method as it is sent. */
export const methodName = (method: string | undefined): string =>
  method == null ? 'GET' : (USUAL_METHODS.get(method) ?? method.toUpperCase())

export function idempotencyKeyOf(headers: HeadersLike): string | undefined {
  return readHeader(headers, 'idempotency-key') || undefined
}

/** Whether the method only reads. */
export function isSafeMethod(method: string | undefined): boolean {
  return SAFE_METHODS.has(methodName(method))
}

/** Whether sending a request twice is safe: by its method, an Idempotency-Key, or a precondition. */
export function isIdempotentRequest(method: string | undefined, headers?: HeadersLike): boolean {
  if (IDEMPOTENT_METHODS.has(methodName(method)) || idempotencyKeyOf(headers)) return true
  const ifMatch = readHeader(headers, 'if-match')
  // `If-Match: *` still holds after the first write, so it does not stop a second.
  return (!!ifMatch && ifMatch !== '*') || readHeader(headers, 'if-none-match') === '*'
}
