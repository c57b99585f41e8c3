import { methodName } from './methods.ts'

export interface RequestNames {
  /** The host, with its port unless that is the default. */
  dependency: string
  /** The method and the templated path, such as `GET /users/{id}`. */
  operation: string
}

const MAX_SEGMENTS = 8
const MAX_PATH_LENGTH = 512
const MAX_WORD_LENGTH = 40

/** Words as people write them: `orders`, `payment_intents`, `batchGet`, `.well-known`, `index.json`. */
const WORDS = /^[._$]?[A-Za-z][a-z]*(?:[-_.][A-Za-z][a-z]*|[A-Z][a-z]{2,})*$/
/** The few fixed segments that hold a digit: `v1`, `v2beta1`, `v1.2`, `oauth2`. */
const VERSION = /^(?:v\d{1,2}(?:\.\d{1,2})?(?:(?:alpha|beta)\d{0,2})?|oauth2|s3|ec2)$/
const HEX_LETTERS = /^[a-f-]{8,}$/

function isFixed(segment: string): boolean {
  if (segment.length > MAX_WORD_LENGTH) return false
  return segment === '' || (WORDS.test(segment) ? !HEX_LETTERS.test(segment) : VERSION.test(segment))
}

function templateSegment(segment: string): string {
  if (isFixed(segment)) return segment
  if (!segment.includes(':')) return '{id}'
  // A custom method follows its resource after a colon: `jobs/17:cancel`.
  const colon = segment.lastIndexOf(':')
  const verb = segment.slice(colon + 1)
  if (verb === '' || !isFixed(verb)) return '{id}'
  const resource = segment.slice(0, colon)
  return `${isFixed(resource) ? resource : '{id}'}:${verb}`
}

/** The start of an operation's name, and the longer ones that have been seen, by their next segment. */
interface Prefix {
  text: string
  longer: Map<string, Prefix>
}

const MAX_PREFIXES = 2000
/** Remembering names spares a request most of the checks above, and gives the summaries a string that they know. */
const prefixesByMethod = new Map<string, Prefix>()
let prefixCount = 0

function remember(known: Map<string, Prefix>, key: string, text: string): Prefix {
  if (++prefixCount > MAX_PREFIXES) {
    prefixesByMethod.clear()
    prefixCount = 0
  }
  const prefix = { text, longer: new Map() }
  known.set(key, prefix)
  return prefix
}

function extend({ text, longer }: Prefix, segment: string): Prefix {
  const fixed = longer.get(segment)
  if (fixed) return fixed
  const template = templateSegment(segment)
  return longer.get(template) ?? remember(longer, template, `${text}/${template}`)
}

/** The method, and the path without its query and with `{id}` for every segment that does not read as words. */
function operationName(method: string, path: string): string {
  const end = path.search(/[?#]/)
  const bare = path.slice(0, Math.min(end < 0 ? path.length : end, MAX_PATH_LENGTH))
  let prefix = prefixesByMethod.get(method) ?? remember(prefixesByMethod, method, `${method} `)
  let start = bare.startsWith('/') ? 1 : 0
  for (let segments = 0; segments < MAX_SEGMENTS; segments++) {
    const slash = bare.indexOf('/', start)
    prefix = extend(prefix, bare.slice(start, slash < 0 ? bare.length : slash))
    if (slash < 0) return prefix.text
    start = slash + 1
  }
  return `${prefix.text}/*`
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
    return { dependency: host || 'unknown', operation: operationName(methodName(method), host ? pathname : '') }
  } catch {
    return {
      dependency: 'unknown',
      operation: operationName(methodName(method), /^\/(?!\/)/.test(`${url}`) ? `${url}` : ''),
    }
  }
}
