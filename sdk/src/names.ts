import { methodName } from './methods.ts'
import { Routes } from './names/routes.ts'
import { expectsName, templateSegment } from './names/segments.ts'

export interface RequestNames {
  /** The host, with its port unless that is the default. */
  dependency: string
  /** The method and the templated path, such as `GET /users/{id}`. */
  operation: string
}

const MAX_PATH_LENGTH = 512

const routes = new Routes(templateSegment, expectsName)

/** `path` has no query. */
function namesOf(host: string, method: string | undefined, path: string): RequestNames {
  return { dependency: host, operation: routes.name(host, methodName(method), path.slice(0, MAX_PATH_LENGTH)) }
}

/** An optional origin, and a path that a URL parser would leave as it is. */
const PLAIN_URL = /^(https?:\/\/[\w.:-]{1,260})?((?:\/[\w~-][\w.~:@-]{0,255}){1,16})(?:$|[?#])/
const MAX_ORIGINS = 256
const hosts = new Map<string, string>()

/** Parsing is the dearest step in naming a request, so of a plain URL only the origin is parsed, and only once. */
function locate(url: string, base: string | URL | undefined): Pick<URL, 'host' | 'pathname'> {
  const plain = PLAIN_URL.exec(url)
  const origin = plain?.[1] ?? base
  const pathname = plain?.[2]
  if (pathname === undefined || typeof origin !== 'string') return new URL(url, base)
  let host = hosts.get(origin)
  if (host === undefined) {
    host = new URL('/', origin).host
    if (hosts.size >= MAX_ORIGINS) hosts.clear()
    hosts.set(origin, host)
  }
  return { host, pathname }
}

/** Names a request. Credentials, IDs and the query never reach a name. A relative URL needs `base` for its host. */
export function requestNames(method: string | undefined, url: string | URL, base?: string | URL): RequestNames {
  try {
    const { host, pathname } = url instanceof URL ? url : locate(url, base)
    // Without a host, as in `data:`, the path is content.
    return namesOf(host || 'unknown', method, host ? pathname : '')
  } catch {
    return namesOf('unknown', method, /^\/(?!\/)[^?#]*/.exec(`${url}`)?.[0] ?? '')
  }
}
