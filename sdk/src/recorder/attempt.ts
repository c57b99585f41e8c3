import { type Context, context, type Span } from '@opentelemetry/api'
import type { Outcome } from '../attributes.ts'
import { statusOfResponse } from '../classify/index.ts'
import type { Call } from './call.ts'
import { contextOf, startCopy } from './copy.ts'
import { emit } from './emit.ts'
import { describeFailure, type Failure, type HttpAnswer } from './failure.ts'
import { newSpanId } from './ids.ts'
import { state } from './state.ts'
import { type Watched, watch } from './watch.ts'

/** One try. Only the first of `succeed`, `fail`, `failAs` and `settle` counts. */
export class Attempt {
  readonly call: Call
  /** From 1. */
  readonly number: number
  readonly correlationId: string | undefined
  running = true
  /** What `retry` imposes on the calls inside this attempt. The recorder only carries it. */
  limits: object | undefined = undefined
  /** A call inside this attempt has used up its own retries. */
  innerGaveUp = false
  /** It may be refined until the next attempt begins or the call ends. */
  failure: Failure | undefined = undefined

  // The rest of the fields are the recorder's own. Times are those of `performance.now()`.
  startedAt = 0
  endedAt: number | undefined = undefined
  backoffMs = 0
  readonly plannedBackoffMs: number | undefined
  statusCode: number | undefined = undefined
  lastResponse: HttpAnswer | undefined = undefined
  sentRequest = false
  /** Its span in the application's trace. */
  copy: Span | undefined = undefined
  private decided = false
  /** It began after its call had ended, so nobody will say whether it is the last. */
  private readonly late: boolean
  private otelContext: Context | undefined = undefined
  private ownSpanId: string | undefined = undefined

  /** `twin` is a library's record of the same try, whose place in the application's trace this one takes. */
  constructor(call: Call, previous: Attempt | undefined, twin: Attempt | undefined) {
    this.call = call
    this.number = previous ? previous.number + 1 : 1
    this.correlationId = call.correlationId
    this.plannedBackoffMs = call.plannedBackoffMs
    this.late = call.ended
    if (!call.recording) return
    this.startedAt = performance.now()
    this.backoffMs = this.startedAt - (previous?.endedAt ?? this.startedAt)
    if (!call.otelContext || !state.sink) return
    startCopy(this, twin)
    this.otelContext = contextOf(this, call.otelContext)
  }

  /** Makes an attempt a `Scope`. */
  get attempt(): Attempt {
    return this
  }

  get spanId(): string {
    this.ownSpanId ??= this.number === 1 ? this.call.sequenceId : (this.copy?.spanContext().spanId ?? newSpanId())
    return this.ownSpanId
  }

  /** Runs `work` inside this attempt's async context and nothing more. It may be called many times. */
  run<T>(work: () => T): T
  run<T, A>(work: (argument: A) => T, argument: A): T
  run<T, A>(work: (argument?: A) => T, argument?: A): T {
    const { otelContext } = this
    if (otelContext) return context.with(otelContext, () => state.scopes.run(this, work, argument))
    return state.scopes.run(this, work, argument)
  }

  /**
   * Runs `work` as the whole attempt and settles it by the result, which is passed on unchanged, as is an error.
   * A thenable comes back as a native promise; synchronous work stays synchronous.
   */
  wrap<T>(work: () => T): Watched<T> {
    return this.run(() =>
      watch(
        work,
        (value) => this.settle(value),
        (error) => this.fail(error),
      ),
    )
  }

  /** Stops the clock, for when the verdict comes later than the attempt's end. */
  stop(): void {
    if (this.call.recording) this.endedAt ??= performance.now()
  }

  /** The attempt returned `value`: a failure if that is a Response with a 4xx or 5xx status, else a success. */
  settle(value: unknown): void {
    const status = statusOfResponse(value)
    if (status !== undefined && status >= 400) this.fail(value)
    else this.succeed(status)
  }

  succeed(statusCode?: number): void {
    if (!this.running) return
    this.running = false
    this.call.succeeded = true
    this.statusCode = statusCode
    this.conclude('success')
  }

  /** Fails with an error or a response, which is classified here. */
  fail(cause: unknown): void {
    if (!this.running) return
    this.failAs(this.call.recording ? describeFailure(cause, this.lastResponse) : { errorClass: 'unknown' })
  }

  /** Fails with a classification that the caller has made. */
  failAs(failure: Failure): void {
    if (!this.running) return
    this.running = false
    this.failure = failure
    if (!this.call.recording) return
    this.stop()
    for (let outer = this.call.enclosing; outer; outer = outer.call.enclosing) outer.call.enclosesFailure = true
    state.sink?.undecided.add(this)
    this.decide()
  }

  /** Exports a failed attempt if what follows it is known by now. */
  decide(): void {
    if (!this.failure) return
    if (this.call.last !== this) this.conclude('retry')
    else if (this.call.ended) this.conclude(this.call.succeeded || this.late ? 'failure' : 'gave_up')
  }

  conclude(outcome: Outcome): void {
    if (this.decided) return
    this.decided = true
    if (this.failure) state.sink?.undecided.delete(this)
    if (this.call.recording) emit(this, outcome)
  }
}
