import type { StopReason } from '../attributes.ts'
import {
  classifyError,
  classifyResponse,
  type Failure,
  isFailedResponse,
  isRetryable,
  stopReasonOfAbort,
} from '../classify/index.ts'
import { type Attempt, beginCall, type Call, type CallOptions, currentScope, type Scope } from '../recorder/index.ts'
import { type Bounds, inheritedLimits, Try, type Work } from './attempt.ts'
import { chooseDelay } from './backoff.ts'
import { applyClassify, explainUnknown, tellOfFailure } from './hooks.ts'
import { type Limiter, refusedTurn } from './limiter.ts'
import type { Settings } from './options.ts'
import type { Quota } from './quota.ts'
import { isWorthAPeek, peekAtBody, release, responseOf } from './responses.ts'
import { firstAborted } from './signals.ts'
import type { Throttles } from './throttles.ts'
import { waitFor } from './wait.ts'

/** What fetch knows of its request beyond the settings. */
export interface RequestFacts {
  url: URL
  signal: AbortSignal | undefined
  idempotencyKey: string | undefined
  refine(failure: Failure, result: unknown): Failure
}

const NO_SIGNALS: readonly AbortSignal[] = []
const withSignal = (signals: readonly AbortSignal[], signal: AbortSignal | null | undefined): readonly AbortSignal[] =>
  signal ? [...signals, signal] : signals

/** One call, from its first attempt to its last. */
export class Sequence<T> implements Bounds {
  private readonly startedAt = performance.now()
  readonly deadline: number
  readonly signals: readonly AbortSignal[]
  private readonly work: Work<T>
  private readonly settings: Settings
  private readonly request: RequestFacts | undefined
  private readonly scope: Scope
  private readonly quota: Quota | undefined
  private readonly limiter: Limiter | undefined
  /** What the quota gets back if the running attempt succeeds. */
  private refund: number
  /** How often the limiter had cut its rate when the running attempt was sent. */
  private cutsAtSend = 0

  constructor(work: Work<T>, settings: Settings, throttles: Throttles, key: string, request?: RequestFacts) {
    const scope = currentScope()
    const outer = inheritedLimits(scope.attempt)
    this.deadline = Math.min(this.startedAt + settings.timeBudgetMs, outer?.deadline ?? Number.POSITIVE_INFINITY)
    this.signals = withSignal(withSignal(outer?.signals ?? NO_SIGNALS, settings.signal), request?.signal)
    this.work = work
    this.settings = settings
    this.request = request
    this.scope = scope
    this.quota = throttles.quota(key, settings.quota)
    this.limiter = settings.mode === 'adaptive' ? throttles.limiter(key) : undefined
    this.refund = this.quota?.successRefund ?? 0
  }

  get attemptTimeoutMs(): number {
    return this.settings.attemptTimeoutMs
  }

  private callOptions(): CallOptions {
    const { settings } = this
    return {
      operation: settings.operation ?? (this.work.name || 'retry'),
      placeholder: settings.operation === undefined,
      kind: this.request ? 'client' : 'loop',
      url: this.request?.url,
      dependency: settings.dependency,
      library: 'retrylens',
      maxAttempts: settings.maxAttempts,
      idempotent: settings.idempotent,
      idempotencyKey: this.request?.idempotencyKey,
      correlationId: settings.correlationId,
    }
  }

  run(): Promise<T> {
    if (this.signals.length > 0) this.throwIfAborted()
    const { scope, limiter } = this
    const call = beginCall(this.callOptions(), scope)
    return limiter && !limiter.tryAcquire() ? this.runInTurn(call) : this.runFirst(this.nextAttempt(call))
  }

  /** Most calls end here, so this path makes one promise and no timer. */
  private runFirst(first: Attempt): Promise<T> {
    return new Try(first, this).run(this.work).then(
      (value) => (isFailedResponse(value) ? this.recover(first, value, false) : this.succeed(first, value)),
      (error) => this.recover(first, error, true),
    )
  }

  private async runInTurn(call: Call): Promise<T> {
    if (await this.limiter?.acquire(this.timeLeft(), this.signals)) return this.runFirst(this.nextAttempt(call))
    this.throwIfAborted()
    call.markEnclosingAttempts()
    throw refusedTurn(call.operation)
  }

  private async recover(first: Attempt, firstResult: unknown, firstThrew: boolean): Promise<T> {
    const { call } = first
    let [attempt, result, threw] = [first, firstResult, firstThrew]
    while (threw || isFailedResponse(result)) {
      attempt.stop()
      const response = threw ? responseOf(result) : result
      const body = isWorthAPeek(response) ? await peekAtBody(response) : undefined
      const builtIn = threw && body === undefined ? classifyError(result) : classifyResponse(response, body)
      const failure = applyClassify(this.settings, result, this.request?.refine(builtIn, result) ?? builtIn)
      tellOfFailure(this.settings, attempt, result, failure)
      attempt.failAs(failure)
      this.noteQuota(call)
      this.limiter?.update(failure.errorClass === 'throttle', this.cutsAtSend)

      const stopReason = this.refusal(attempt, failure) ?? (await this.backOff(attempt, failure))
      if (stopReason === 'unknown') explainUnknown(call.operation, failure)
      if (stopReason) return this.giveUp(stopReason, attempt, result, threw)

      // Only now is it certain that the caller will not get this response.
      release(response)
      attempt = this.nextAttempt(call)
      try {
        result = await new Try(attempt, this).run(this.work)
        threw = false
      } catch (error) {
        result = error
        threw = true
      }
    }
    return this.succeed(attempt, result as T)
  }

  private nextAttempt(call: Call): Attempt {
    if (this.limiter) this.cutsAtSend = this.limiter.cuts
    return call.attempt()
  }

  /** Why no retry may follow, time and quota aside. */
  private refusal(attempt: Attempt, { errorClass, neverApplied }: Failure): StopReason | undefined {
    const { retryNested, idempotent, maxAttempts } = this.settings
    if (firstAborted(this.signals)) return 'aborted'
    if (attempt.innerGaveUp && !retryNested) return 'nested'
    if (!isRetryable(errorClass)) return errorClass === 'unknown' ? 'unknown' : 'permanent'
    if (!idempotent && !neverApplied) return 'not_idempotent'
    return attempt.number >= maxAttempts ? 'max_attempts' : undefined
  }

  /** Pays and waits for the next attempt, or says why there is none. */
  private async backOff(attempt: Attempt, failure: Failure): Promise<StopReason | undefined> {
    const { call } = attempt
    const delay = chooseDelay(this.settings, attempt.number, failure, this.timeLeft())
    if (delay === undefined) return 'time_budget'
    const cost = this.quota ? this.quota.take(failure.errorClass) : 0
    if (cost === undefined) return 'quota'
    this.refund = cost
    this.noteQuota(call)
    call.planBackoff(delay)

    await waitFor(delay, this.signals)
    const hasTurn = this.limiter ? await this.limiter.acquire(this.timeLeft(), this.signals) : true
    const aborted = firstAborted(this.signals)
    if (hasTurn && !aborted && this.timeLeft() > 0) return undefined
    this.quota?.refund(cost)
    this.noteQuota(call)
    return aborted ? 'aborted' : 'time_budget'
  }

  private succeed(attempt: Attempt, value: T): T {
    this.quota?.refund(this.refund)
    this.limiter?.update(false, this.cutsAtSend)
    this.noteQuota(attempt.call)
    attempt.settle(value)
    attempt.call.end()
    return value
  }

  private giveUp(reason: StopReason, last: Attempt, result: unknown, threw: boolean): T {
    // A call that is limited to one attempt leaves retrying to the layer around it.
    const usedUp = reason === 'max_attempts' ? last.number > 1 : reason === 'time_budget' || reason === 'quota'
    if (usedUp) last.call.markEnclosingAttempts()
    const signal = reason === 'aborted' ? firstAborted(this.signals) : undefined
    last.call.end(signal ? stopReasonOfAbort(signal.reason, performance.now() - this.startedAt) : reason)
    if (reason === 'aborted') {
      release(responseOf(result))
      this.throwIfAborted()
    }
    if (threw) throw result
    return result as T
  }

  private noteQuota(call: Call): void {
    if (this.quota) call.setQuota(this.quota.available, this.quota.capacity)
  }

  private timeLeft(): number {
    return this.deadline - performance.now()
  }

  private throwIfAborted(): void {
    const aborted = firstAborted(this.signals)
    if (aborted) throw aborted.reason
  }
}
