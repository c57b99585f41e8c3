import { isIPv4 } from 'node:net'
import type { Context } from 'hono'

export interface Denial {
  status: 401 | 403
  detail: string
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || host === '[::1]' || (isIPv4(host) && host.startsWith('127.'))
}

export function isLocalHost(c: Context): boolean {
  const name = URL.parse(`http://${c.req.header('host')}`)?.hostname ?? ''
  return isLoopback(name) || name.endsWith('.localhost') || name === 'host.docker.internal'
}

/** A page elsewhere can point its own name at 127.0.0.1, but cannot make the browser send ours as Host. */
export function denyForeignHost(c: Context): Denial | undefined {
  if (isLocalHost(c)) return undefined
  return {
    status: 403,
    detail: 'Without tokens, this service answers only to localhost names. Set its tokens to reach it by another.',
  }
}

/** Browsers say where a request comes from; other clients send neither header. */
export function denyForeignPage(c: Context): Denial | undefined {
  const [site, origin] = [c.req.header('sec-fetch-site'), c.req.header('origin')]
  // A link that someone follows shows its answer to them, not to the page that held it.
  const isLink = c.req.method === 'GET' && c.req.header('sec-fetch-dest') === 'document'
  const isOurs = site
    ? site === 'same-origin' || site === 'none' || isLink
    : !origin || URL.parse(origin)?.host === c.req.header('host')
  return isOurs ? undefined : { status: 403, detail: 'Requests from other web pages are refused.' }
}
