import { type Context, context, type Span } from '@opentelemetry/api'
import type { Outcome } from '../attributes.ts'
import { statusOfResponse } from '../classify/index.ts'
import { real } from '../real.ts'
import { contextOf, startCopy } from './copy.ts'
import { emit } from './emit.ts'
import { describeFailure } from './failure.ts'
import { allowFrames, restoreFrames } from './frames.ts'
import { newSpanId } from './ids.ts'
import { dropParts, enterLayer, mergeParts, passOnEnding } from './layers.ts'
import { close, keepOpen } from './open.ts'
import { outcomeOf } from './outcome.ts'
import { state } from './state.ts'
import type { Attempt, Call, Failure, Inbound, SpanIdentity, Watched } from './types.ts'
import { watch } from './watch.ts'

export class RecordedAttempt implements Attempt {
  readonly call: Call
  readonly correlationId: string | undefined
  readonly inbound: Inbound | undefined
  readonly plannedBackoffMs: number | undefined
  number: number
  running = true
  limits: object | undefined = undefined
  innerGaveUp = false
  failure: Failure | undefined = undefined
  statusCode: number | undefined = undefined
  startedAt = 0
  endedAt: number | undefined = undefined
  backoffMs: number | undefined = 0
  copy: Span | undefined = undefined
  parts: Attempt[] | undefined = undefined
  heldBy: Attempt | undefined = undefined
  mergedInto: Attempt | undefined = undefined
  request: Attempt | undefined = undefined
  countedInside: Call | undefined = undefined
  innerFailure: Failure | undefined = undefined
  mayBeRetried = false
  isInDoubt = false
  overruled = false
  silent = false
  reported: SpanIdentity | undefined = undefined
  concluded = false
  /** It began after its call had ended, so nobody will say whether it is the last. */
  private readonly late: boolean
  private otelContext: Context | undefined = undefined
  private ownSpanId: string | undefined = undefined

  /** `twin` is a library's record of the same try, whose place in the application's trace this one takes. */
  constructor(call: Call, previous: Attempt | undefined, twin: Attempt | undefined) {
    this.call = call
    this.number = previous ? previous.number + 1 : (call.continues?.attempt ?? 1)
    this.correlationId = call.correlationId
    this.inbound = call.inbound
    this.plannedBackoffMs = call.plannedBackoffMs
    this.late = call.ended
    if (!call.recording) return
    this.startedAt = real.now()
    if (previous) this.backoffMs = this.startedAt - (previous.endedAt ?? this.startedAt)
    else if (this.number > 1) this.backoffMs = call.continues?.backoffMs
    if (call.kind === 'request') this.request = this
    enterLayer(this, previous)
    // The application's own instrumentation has a span for a bare request.
    if (!call.otelContext || !state.sink || call.kind === 'request') return
    startCopy(this, twin)
    this.otelContext = contextOf(this, call.otelContext)
  }

  get attempt(): Attempt {
    return this
  }

  get spanId(): string {
    const namesSequence = this.number === 1 && !this.call.continues
    this.ownSpanId ??= namesSequence ? this.call.sequenceId : (this.copy?.spanContext().spanId ?? newSpanId())
    return this.ownSpanId
  }

  run<T>(work: () => T): T
  run<T, A>(work: (argument: A) => T, argument: A): T
  run<T, A>(work: (argument?: A) => T, argument?: A): T {
    const { otelContext } = this
    const limit = allowFrames()
    try {
      if (otelContext) return context.with(otelContext, () => state.scopes.run(this, work, argument))
      return state.scopes.run(this, work, argument)
    } finally {
      restoreFrames(limit)
    }
  }

  wrap<T>(work: () => T): Watched<T> {
    return this.run(() =>
      watch(
        work,
        (value) => this.settle(value),
        (error) => this.fail(error),
      ),
    )
  }

  stop(): void {
    if (this.call.recording) this.endedAt ??= real.now()
  }

  settle(value: unknown): void {
    const status = statusOfResponse(value)
    if (status !== undefined && status >= 400) this.fail(value)
    else this.succeed(status)
  }

  succeed(statusCode?: number): void {
    if (!this.running) return
    this.statusCode = statusCode
    this.end()
  }

  fail(cause: unknown): void {
    if (!this.running) return
    this.failAs(this.call.recording ? describeFailure(cause, this.innerFailure) : { errorClass: 'unknown' })
  }

  failAs(failure: Failure): void {
    if (!this.running) return
    this.failure = failure
    this.end()
  }

  discard(): void {
    if (!this.running) return
    this.running = false
    this.stop()
    dropParts(this)
    this.conclude(undefined)
  }

  decide(): void {
    if (this.running || this.concluded) return
    const outcome = outcomeOf(this, this.late)
    if (outcome) this.conclude(outcome)
    else keepOpen(this)
  }

  conclude(outcome: Outcome | undefined): void {
    if (this.concluded) return
    this.concluded = true
    close(this)
    if (this.call.recording) emit(this, this.silent ? undefined : outcome)
  }

  private end(): void {
    const { call } = this
    this.running = false
    // The caller's verdict decides whether the call goes on, whatever its requests make of this attempt.
    if (!this.failure) call.succeeded = true
    if (!call.recording) return void dropParts(this)
    this.stop()
    mergeParts(this)
    passOnEnding(this)
    this.decide()
  }
}
