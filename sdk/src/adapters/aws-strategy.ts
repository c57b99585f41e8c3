import { type Call, shared, watch } from '../recorder/index.ts'
import { usedAllAttempts } from './call.ts'
import { ownerOf, patchMethod, safely } from './patch.ts'

export const LIBRARY = 'aws-sdk'
/** What the SDK's token bucket holds when full. */
const QUOTA_CAPACITY = 500

interface Token {
  getRetryDelay(): number
  $retryLog?: { acquisitionDelay?: number }
}

export interface Strategy {
  /** The adaptive strategy keeps its quota in a standard one. */
  standardRetryStrategy?: Strategy
  capacity?: number
  maxAttemptsProvider?: () => Promise<number>
  refreshRetryTokenForRetry(token: Token, failure: { error?: object; errorType: string }): Promise<Token>
}

/** One strategy serves all of a client's calls. Only the error that it is asked about says which one it is deciding. */
export const callsByError = shared('aws-sdk', () => new WeakMap<object, Call>())

export function noteQuota(call: Call, strategy: Strategy | undefined): boolean {
  const available = (strategy?.standardRetryStrategy ?? strategy)?.capacity
  if (typeof available === 'number') call.setQuota(available, QUOTA_CAPACITY)
  return typeof available === 'number'
}

/** Records the waits that a retry strategy plans, and its quota. */
export function watchStrategy(strategy: Strategy): void {
  const name = 'refreshRetryTokenForRetry'
  // A strategy of the older kind runs the whole loop itself, and shows neither its waits nor its quota.
  if (!(name in strategy)) return
  patchMethod(
    ownerOf(strategy, name),
    name,
    (original) =>
      function (this: Strategy, token, failure) {
        const call = failure.error && callsByError.get(failure.error)
        if (!call) return original.call(this, token, failure)
        const granted = (next: unknown): void => {
          const { $retryLog } = next as Token
          safely(LIBRARY, () => call.planBackoff((next as Token).getRetryDelay() + ($retryLog?.acquisitionDelay ?? 0)))
          noteQuota(call, this)
        }
        const refused = (): void => {
          // The standard strategy refuses for three reasons, and does not say which. This excludes the other two.
          const isRetryable = failure.errorType === 'THROTTLING' || failure.errorType === 'TRANSIENT'
          if (noteQuota(call, this) && isRetryable && !usedAllAttempts(call)) call.end('quota')
        }
        return watch(() => original.call(this, token, failure), granted, refused)
      },
  )
}
