/** What makes two requests the same: everything, apart from what clients make anew for each try. */
import { createHash } from 'node:crypto'
import { endpointOf, type SentRequest } from './sent.ts'

/** Any other header may say whose request it is, or for what. */
const CHANGING_HEADER = new RegExp(
  [
    '(^|-)(date|time|timestamp|ts|timeout|deadline|expires|nonce|sign|signature|hmac|retry|retries|attempts?|try)($|-)',
    'trace|span-?id|baggage|(request|req|correlation|invocation)-?id|^(x-)?b3($|-)|^x-(datadog|instana|newrelic)-',
    '^(:|amz-sdk-|content-length$|connection$|user-agent$|x-goog-api-client$|x-stripe-client-telemetry$|dpop$|newrelic$)',
  ].join('|'),
)
const SIGNATURE = /(^|[-_])(sig|sign|signature)$/i
/** Beside a signature, these belong to it. Elsewhere they may be the very thing that is asked for. */
const SIGNED_PARAMETER = /(^|[-_])(sig|sign|signature|date|timestamp|nonce|expires)$/i
/** `_` is the customary cache buster. */
const CHANGING_PARAMETER = /^(_|retry|retries|retry_?count|attempt)$/i
/** The part of a signed Authorization header that says who signed: AWS and its like, Azure, OAuth 1, Digest, Hawk. */
const SIGNER =
  /Credential=[^/,&]+|^(?:SharedKey\w*|AWS) [^:]+|\b(?:oauth_consumer_key|oauth_token|username|id|keyId)="[^"]*"/g
const TOKEN_CLAIMS = /^Bearer [\w-]+\.([\w-]+)\.[\w-]*$/i
const CHANGING_CLAIM = /"(?:iat|exp|nbf|jti)":[^,}]*/g

function identityIn(authorization: string): string {
  const claims = TOKEN_CLAIMS.exec(authorization)?.[1]
  if (claims) return Buffer.from(claims, 'base64url').toString('latin1').replace(CHANGING_CLAIM, '')
  return authorization.match(SIGNER)?.join() ?? authorization
}

function steadyQuery(path: string): string[] {
  const start = path.indexOf('?')
  const pairs = start < 0 ? [] : path.slice(start + 1).split('&')
  const nameOf = (pair: string): string => pair.split('=', 1)[0] ?? ''
  const isSigned = pairs.some((pair) => SIGNATURE.test(nameOf(pair)))
  return pairs.filter(
    (pair) => !CHANGING_PARAMETER.test(nameOf(pair)) && !(isSigned && SIGNED_PARAMETER.test(nameOf(pair))),
  )
}

export interface Likeness {
  /** A digest of the method, URL and headers. */
  head: string
  /** With the body. Undefined when that is not known, so that the request is the same as no other. */
  whole: string | undefined
}

export function likenessOf(request: SentRequest, headers: Map<string, string>): Likeness {
  const boundary = /boundary="?([^";]+)/i.exec(headers.get('content-type') ?? '')?.[1]
  const lines: string[] = []
  for (const [name, value] of headers) {
    if (name === 'authorization') lines.push(`${name}:${identityIn(value)}`)
    else if (!CHANGING_HEADER.test(name)) lines.push(`${name}:${boundary ? value.replace(boundary, '') : value}`)
  }
  const text = [endpointOf(request), ...steadyQuery(request.path), ...lines.sort()].join('\n')
  const head = createHash('sha256').update(text).digest('base64')
  const body = request.content ? request.content.digest(boundary) : ''
  return { head, whole: body === undefined ? undefined : head + body }
}
