import type { Content } from './content.ts'

/** A request as any transport describes it. */
export interface SentRequest {
  method: string
  /** The scheme, host and port. */
  origin: string
  /** With the query. Through a proxy, the whole URL. */
  path: string
  /** Where the protocol names it, as gRPC does. */
  operation?: string | undefined
  /** Names and values in turn, or an object. Asked for late, since they can be set until the request leaves. */
  headers(): unknown[] | Record<string, unknown>
  /** The request line and the headers as they were sent, where the transport has that text at hand. */
  head?(): string | undefined
  /** Undefined without a body. */
  content: Content | undefined
}

/** Headers by their lower-case names. */
export function headerMap(request: SentRequest): Map<string, string> {
  const headers = request.headers()
  const list = Array.isArray(headers) ? headers : Object.entries(headers).flat()
  const map = new Map<string, string>()
  for (let at = 0; at < list.length; at += 2) map.set(String(list[at]).toLowerCase(), String(list[at + 1]))
  return map
}

/** The method and URL, without the query. */
export function endpointOf({ method, origin, path }: SentRequest): string {
  const query = path.indexOf('?')
  return `${method} ${origin}${query < 0 ? path : path.slice(0, query)}`
}
