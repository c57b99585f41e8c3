import { STATUS_CODES } from 'node:http'
import { ATTR } from '@retrylens/sdk/attributes'
import manifest from '../../sdk/package.json' with { type: 'json' }
import { type Answer, answerOf, type Health } from './answers.ts'
import type { SeededRandom } from './random.ts'
import { ROUTES, type Route } from './routes.ts'
import { WITHOUT_JITTER } from './shop/retry-options.ts'

export interface SimulatedSpan {
  route: Route
  /** Whether its order went to checkout's bad release. */
  canary: boolean
  traceId: string
  spanId: string
  start: number
  end: number
  error: string | undefined
  attributes: Record<string, string | number | boolean | undefined>
}

interface Origin {
  traceId: string
  correlationId: string
  canary: boolean
  parent?: string
}

interface Ending {
  ok: boolean
  end: number
}

const MAX_ATTEMPTS = WITHOUT_JITTER.retries + 1
const CANARY_TIMEOUT_MS = 45
const P_RETRY_VERSION = '7.1.1'
const QUOTA = { capacity: 500, retryCost: 14, throttleRetryCost: 5 }

/** The shop's calls on a made-up clock, for a past in which it never ran. */
export class Simulation {
  readonly spans: SimulatedSpan[] = []
  readonly #healthAt: (time: number) => Health
  readonly #random: SeededRandom
  #quota = QUOTA.capacity

  constructor(healthAt: (time: number) => Health, random: SeededRandom) {
    this.#healthAt = healthAt
    this.#random = random
  }

  /** One order or invoice: each route in turn, until one fails. */
  run(routes: Route[], correlationId: string, start: number, canary = false): void {
    this.#inTurn(routes, { traceId: this.#random.hex(16), correlationId, canary }, start)
  }

  #inTurn(routes: Route[], origin: Origin, start: number): Ending {
    return routes.reduce<Ending>((last, route) => (last.ok ? this.#call(route, origin, last.end + 1) : last), {
      ok: true,
      end: start,
    })
  }

  /** It has no status if the caller stopped waiting. */
  #answer(route: Route, origin: Origin, start: number): Partial<Answer> & { latencyMs: number } {
    if (route === ROUTES.order) {
      const { ok, end } = this.#inTurn([ROUTES.reserve, ROUTES.charge], origin, start)
      return { status: ok ? 200 : 502, latencyMs: end - start + 1 }
    }
    const answer = answerOf(route.dependency, this.#healthAt(start), this.#random)
    const timesOut = origin.canary && route === ROUTES.reserve && answer.latencyMs > CANARY_TIMEOUT_MS
    return timesOut ? { latencyMs: CANARY_TIMEOUT_MS } : answer
  }

  #waitAfter(attempt: number, { pRetry }: Route, retryAfterMs: number | undefined): number {
    const draw = this.#random.fraction()
    if (!pRetry) return (retryAfterMs ?? 0) + draw * (retryAfterMs ? 500 : 100) * 2 ** (attempt - 1)
    const planned = pRetry.minTimeout * pRetry.factor ** (attempt - 1)
    // Even without jitter, timers fire a little late.
    return planned + draw * (pRetry.randomize ? planned : 2)
  }

  #call(route: Route, origin: Origin, began: number): Ending {
    const sequenceId = this.#random.hex(8)
    const hasQuota = !route.pRetry
    for (let attempt = 1, start = began, wait = 0, refund = 1; ; attempt++) {
      const { status, latencyMs, retryAfterSeconds } = this.#answer(route, { ...origin, parent: sequenceId }, start)
      const [ok, throttled, end] = [status === 200, status === 429, start + latencyMs]
      const cost = throttled ? QUOTA.throttleRetryCost : QUOTA.retryCost
      const stop = attempt === MAX_ATTEMPTS ? 'max_attempts' : hasQuota && this.#quota < cost ? 'quota' : undefined
      if (hasQuota) this.#quota = ok ? Math.min(QUOTA.capacity, this.#quota + refund) : this.#quota - (stop ? 0 : cost)
      const result = status ? STATUS_CODES[status] : `No answer in ${latencyMs} ms`
      const hint = retryAfterSeconds && retryAfterSeconds * 1000

      this.spans.push({
        route,
        canary: origin.canary,
        traceId: origin.traceId,
        spanId: attempt === 1 ? sequenceId : this.#random.hex(8),
        start,
        end,
        error: ok ? undefined : result,
        attributes: {
          [ATTR.attempt]: attempt,
          [ATTR.sequenceId]: sequenceId,
          [ATTR.parentSequenceId]: origin.parent,
          [ATTR.correlationId]: origin.correlationId,
          [ATTR.dependency]: route.dependency,
          [ATTR.library]: route.pRetry ? 'p-retry' : 'retrylens',
          [ATTR.libraryVersion]: route.pRetry ? P_RETRY_VERSION : manifest.version,
          [ATTR.idempotent]: !route.operation.startsWith('POST'),
          [ATTR.maxAttempts]: MAX_ATTEMPTS,
          [ATTR.backoffMs]: wait,
          [ATTR.statusCode]: status,
          [ATTR.outcome]: ok ? 'success' : stop ? 'gave_up' : 'retry',
          ...(!ok && {
            [ATTR.stopReason]: stop,
            [ATTR.errorClass]: throttled ? 'throttle' : status ? 'transient' : 'timeout',
            [ATTR.errorType]: String(status ?? 'TimeoutError'),
            [ATTR.retryAfterMs]: hint,
          }),
          ...(hasQuota && { [ATTR.quotaAvailable]: this.#quota, [ATTR.quotaCapacity]: QUOTA.capacity }),
        },
      })
      if (ok || stop) return { ok, end }

      wait = this.#waitAfter(attempt, route, hint)
      start = end + wait
      refund = cost
    }
  }
}
