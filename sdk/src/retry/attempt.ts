import { randomUUID } from 'node:crypto'
import type { Attempt } from '../recorder/index.ts'
import { release } from './responses.ts'
import { firstAborted, follow } from './signals.ts'
import { waitFor } from './wait.ts'

/** What each attempt is given. Take the fields by name: the last two are made on first use, so a spread omits them. */
export interface AttemptContext {
  /** From 1. */
  readonly attempt: number
  /** Aborts with the call's signal, an enclosing call's, or this attempt's timeout. */
  readonly signal: AbortSignal
  /** A UUID that is the same on every attempt of the call. */
  readonly idempotencyKey: string
}

export type Work<T> = (context: AttemptContext) => T | PromiseLike<T>

/** What bounds one call. Times are those of `performance.now()`. */
export interface Bounds {
  readonly deadline: number
  readonly signals: readonly AbortSignal[]
  readonly attemptTimeoutMs: number
}

/** What an attempt imposes on the calls inside it. */
export interface Limits {
  readonly deadline: number
  readonly signals: readonly AbortSignal[]
  /** The attempt has been given up on, but its function still runs. */
  readonly abandoned?: boolean
}

/** The limits around a new call. Timers outlive the attempt that set them, and are not bound by it afterwards. */
export function inheritedLimits(innermost: Attempt | undefined): Limits | undefined {
  for (let outer = innermost; outer; outer = outer.call.enclosing) {
    const limits = outer.limits as Limits | undefined
    if (limits && (outer.running || limits.abandoned)) return limits
  }
  return undefined
}

/** One run of the user's function. It is that function's context, and the limits of the calls inside it. */
export class Try implements AttemptContext, Limits {
  readonly attempt: number
  readonly #record: Attempt
  readonly #bounds: Bounds
  #controller: AbortController | undefined

  constructor(record: Attempt, bounds: Bounds) {
    this.attempt = record.number
    this.#record = record
    this.#bounds = bounds
    record.limits = this
  }

  get signal(): AbortSignal {
    return this.ownController().signal
  }

  get idempotencyKey(): string {
    const { call } = this.#record
    call.idempotencyKey ??= randomUUID()
    return call.idempotencyKey
  }

  get deadline(): number {
    return this.#bounds.deadline
  }

  /** The signals that end this attempt. */
  get signals(): readonly AbortSignal[] {
    return Number.isFinite(this.#bounds.attemptTimeoutMs) ? [this.signal] : this.#bounds.signals
  }

  run<T>(work: Work<T>): Promise<T> {
    const { signals, attemptTimeoutMs } = this.#bounds
    return signals.length > 0 || Number.isFinite(attemptTimeoutMs) ? this.race(work) : this.start(work)
  }

  private ownController(): AbortController {
    this.#controller ??= follow(this.#bounds.signals)
    return this.#controller
  }

  private start<T>(work: Work<T>): Promise<T> {
    try {
      return Promise.resolve(this.#record.run(work, this))
    } catch (error) {
      return Promise.reject(error)
    }
  }

  /** Ends on time even if the function ignores its signal. An error's stack finds its callers along one chain only. */
  private race<T>(work: Work<T>): Promise<T> {
    const { signals, attemptTimeoutMs } = this.#bounds
    const running = this.start(work)
    if (firstAborted(signals)) return Promise.reject(this.abandon(running))
    let stopWaiting = (): void => {}
    const waiting = waitFor(attemptTimeoutMs, signals, (settled) => {
      stopWaiting = settled
      return undefined
    })
    return new Promise<T>((resolve, reject) => {
      running.then(resolve, reject)
      void waiting.then((hasSettled) => hasSettled || reject(this.abandon(running)))
    }).finally(stopWaiting)
  }

  /** Gives up on the function, and returns the reason. Until it ends, the calls that it still makes are aborted too. */
  private abandon(running: Promise<unknown>): unknown {
    const { signals, attemptTimeoutMs } = this.#bounds
    const limits: Limits = { deadline: this.deadline, signals: this.signals, abandoned: true }
    this.#record.limits = limits
    void running
      .then(release, () => {})
      .then(() => {
        this.#record.limits = undefined
      })
    const aborted = firstAborted(signals)
    if (aborted) return aborted.reason
    const timeout = new DOMException(`The attempt took longer than ${attemptTimeoutMs} ms.`, 'TimeoutError')
    this.ownController().abort(timeout)
    return timeout
  }
}
