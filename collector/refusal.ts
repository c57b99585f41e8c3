import type { RefusalReason } from '../store/write/refusals.ts'
import { LIMITS } from './limits.ts'

/** For each HTTP status that we answer: its google.rpc code, and how the refusal is counted. */
const STATUSES = {
  400: [3, 'malformed'],
  401: [16, 'unauthorized'],
  403: [7, 'unauthorized'],
  405: [12, undefined],
  413: [8, 'too_large'],
  415: [3, 'malformed'],
  503: [14, 'storage'],
} as const

/** A request refused as a whole. Of these statuses, OTLP clients resend only after 503. */
export class Refusal extends Error {
  readonly status: keyof typeof STATUSES
  readonly rpcCode: number
  readonly reason: RefusalReason | undefined

  constructor(status: Refusal['status'], message: string, reason: Refusal['reason'] = STATUSES[status][1]) {
    super(message)
    this.status = status
    this.rpcCode = STATUSES[status][0]
    this.reason = reason
  }
}

export const busy = (): Refusal =>
  new Refusal(503, 'The collector has more waiting than it can hold; send this again.', 'busy')

export const tooLarge = (): Refusal =>
  new Refusal(
    413,
    `The body is larger than ${LIMITS.bodyBytes / 2 ** 20} MiB after decompression; send smaller batches.`,
  )
