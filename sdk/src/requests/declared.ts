import type { SentRequest } from './sent.ts'

/** What a request's own headers say of its place in a call. */
export interface Declared {
  /** The same on every attempt of the call, and on no other. */
  id: string | undefined
  /** From 1. */
  attempt: number | undefined
  maxAttempts: number | undefined
}

const numberIn = (text: string | undefined, pattern: RegExp, offset = 0): number | undefined => {
  const digits = text === undefined ? undefined : pattern.exec(text)?.[1]
  return digits === undefined ? undefined : Number(digits) + offset
}

/** Reads the headers of the AWS SDK, of Google's clients, of those that Stainless generates, and of gRPC. */
export function declaredBy(headers: Map<string, string>): Declared {
  const aws = headers.get('amz-sdk-request')
  const google = headers.get('x-goog-api-client')
  const retries = headers.get('x-stainless-retry-count') ?? headers.get('grpc-previous-rpc-attempts')
  return {
    id: headers.get('amz-sdk-invocation-id') ?? google?.match(/gccl-invocation-id\/(\S+)/)?.[1],
    attempt: numberIn(aws, /\battempt=([1-9]\d{0,3})\b/) ?? numberIn(retries, /^(\d{1,4})$/, 1),
    maxAttempts: numberIn(aws, /\bmax=([1-9]\d{0,3})\b/),
  }
}

const DECLARING = '(?:amz-sdk-request|x-stainless-retry-count|grpc-previous-rpc-attempts|x-goog-api-client)'
const DECLARING_NAME = new RegExp(`^${DECLARING}$`, 'i')
const DECLARING_LINE = new RegExp(`\\n${DECLARING}:`, 'i')

/** A quick look, which spares most healthy requests the reading of their headers. */
export function mayDeclare(request: SentRequest): boolean {
  const head = request.head?.()
  if (head) return DECLARING_LINE.test(head)
  const headers = request.headers()
  const [names, step] = Array.isArray(headers) ? [headers, 2] : [Object.keys(headers), 1]
  for (let at = 0; at < names.length; at += step) if (DECLARING_NAME.test(names[at] as string)) return true
  return false
}
