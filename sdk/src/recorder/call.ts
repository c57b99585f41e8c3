import { type Context, type SpanContext, TraceFlags } from '@opentelemetry/api'
import type { StopReason } from '../attributes.ts'
import { RecordedAttempt } from './attempt.ts'
import { newSpanId, newTraceId } from './ids.ts'
import { activeContext, registry, sequenceInBaggage, spanContextIn } from './otel.ts'
import { nearestRunning, state } from './state.ts'
import type { Attempt, Call, CallKind, CallOptions, Continuation, Inbound, Scope } from './types.ts'

export class RecordedCall implements Call {
  operation: string
  dependency: string | undefined
  url: string | URL | undefined
  library: string | undefined
  libraryVersion: string | undefined
  maxAttempts: number | undefined
  idempotent: boolean | undefined
  idempotencyKey: string | undefined
  readonly kind: CallKind
  readonly placeholder: boolean
  readonly unnamed: boolean
  readonly continues: Continuation | undefined
  readonly correlationId: string | undefined
  readonly inbound: Inbound | undefined
  readonly otelContext: Context | undefined
  readonly order: number = ++state.callsBegun
  enclosing: Attempt | undefined
  recording: boolean
  last: Attempt | undefined = undefined
  observer: Call | undefined = undefined
  firstCopy: SpanContext | undefined = undefined
  innerDependency: string | undefined = undefined
  plannedBackoffMs: number | undefined = undefined
  quotaAvailable: number | undefined = undefined
  quotaCapacity: number | undefined = undefined
  stopReason: StopReason | undefined = undefined
  begun = 0
  enclosesFailure = false
  inferred = false
  succeeded = false
  handedOver = false
  ended = false
  private readonly inboundTraceId: string | undefined
  private ownSequenceId: string | undefined
  private ownTraceId: string | undefined = undefined
  private keepsSuccess: boolean | undefined = undefined

  /** A call that has a `sibling` takes that one's place in the trace, whatever is active now. */
  constructor(options: CallOptions, scope: Scope, sibling?: Pick<Call, 'otelContext'>) {
    const otel = registry()
    this.operation = options.operation
    this.dependency = options.dependency
    this.url = options.url
    this.library = options.library
    this.libraryVersion = options.libraryVersion
    this.maxAttempts = options.maxAttempts
    this.idempotent = options.idempotent
    this.idempotencyKey = options.idempotencyKey
    this.kind = options.kind ?? 'loop'
    this.placeholder = options.placeholder === true
    this.unnamed = this.kind === 'loop' && !options.dependency
    this.continues = options.continues
    this.ownSequenceId = options.continues?.sequenceId
    this.correlationId = options.correlationId?.toString() || scope.correlationId
    this.inbound = scope.inbound
    this.inboundTraceId = scope.inbound?.traceId
    this.enclosing = nearestRunning(scope.attempt)
    this.otelContext = sibling ? sibling.otelContext : activeContext(otel)
    this.recording = state.sink !== undefined || otel?.metrics !== undefined
  }

  attempt(twin?: Attempt): Attempt {
    const previous = this.last
    this.begun++
    this.last = new RecordedAttempt(this, previous, twin)
    this.plannedBackoffMs = undefined
    previous?.decide()
    return this.last
  }

  planBackoff(milliseconds: number): void {
    this.plannedBackoffMs = milliseconds
    this.observer?.planBackoff(milliseconds)
  }

  setQuota(available: number, capacity?: number): void {
    this.quotaAvailable = available
    this.quotaCapacity = capacity
    this.observer?.setQuota(available, capacity)
  }

  markEnclosingAttempts(): void {
    for (let outer = this.enclosing; outer; outer = outer.call.enclosing) outer.innerGaveUp = true
  }

  end(stopReason?: StopReason): void {
    if (this.ended) return
    this.ended = true
    this.stopReason = stopReason ?? this.stopReason
    if (this.observer) this.observer.stopReason = this.stopReason
    this.last?.decide()
    // Or a job that starts its next run from inside an attempt would keep every past run in memory.
    if (!this.last?.running) this.enclosing = nearestRunning(this.enclosing)
  }

  handOver(): void {
    this.handedOver ||= !this.ended
    this.end()
  }

  join(earlier: Call): void {
    this.ownSequenceId = earlier.sequenceId
    this.ownTraceId = earlier.traceId
  }

  /** The first attempt's span ID. IDs are made on first use, since a folded success needs none. */
  get sequenceId(): string {
    if (this.observer) return this.observer.sequenceId
    this.ownSequenceId ??= isSampled(this.firstCopy) ? this.firstCopy.spanId : newSpanId()
    return this.ownSequenceId
  }

  get traceId(): string {
    this.ownTraceId ??= this.traced?.traceId ?? this.enclosing?.call.traceId ?? this.inboundTraceId ?? newTraceId()
    return this.ownTraceId
  }

  get parentSequenceId(): string | undefined {
    return this.enclosing?.call.sequenceId ?? sequenceInBaggage(this.otelContext)
  }

  /** Outside any trace, nested calls follow the outermost. A bare request's success is never worth a span. */
  get sampled(): boolean {
    if (this.kind === 'request') return false
    if (this.keepsSuccess === undefined) {
      const { traced } = this
      this.keepsSuccess = state.sink?.sample(traced ? isSampled(traced) : this.enclosing?.call.sampled) ?? false
    }
    return this.keepsSuccess
  }

  private get traced(): SpanContext | undefined {
    return this.firstCopy ?? spanContextIn(this.otelContext)
  }
}

function isSampled(span: SpanContext | undefined): span is SpanContext {
  return span !== undefined && (span.traceFlags & TraceFlags.SAMPLED) !== 0
}
