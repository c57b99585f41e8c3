import { type Context, type SpanContext, TraceFlags } from '@opentelemetry/api'
import type { StopReason } from '../attributes.ts'
import { Attempt } from './attempt.ts'
import { newSpanId, newTraceId } from './ids.ts'
import { activeContext, type Registry, registry, sequenceInBaggage, spanContextIn } from './otel.ts'
import { type Scope, state } from './state.ts'

export interface CallOptions {
  /** The span's name. Keep IDs out of it. */
  operation: string
  dependency?: string | undefined
  library?: string | undefined
  maxAttempts?: number | undefined
  /** Leave it out when unknown. */
  idempotent?: boolean | undefined
  /** Only its hash is exported. */
  idempotencyKey?: string | undefined
  /** Default: that of `withCorrelationId` or of the enclosing call. */
  correlationId?: string | number | undefined
}

/** One logical operation. What it was begun with may be assigned later, and applies to attempts not yet exported. */
export class Call {
  operation: string
  dependency: string | undefined
  library: string | undefined
  maxAttempts: number | undefined
  idempotent: boolean | undefined
  idempotencyKey: string | undefined
  readonly correlationId: string | undefined
  /** The attempt that was running around this call when it began. Its own is `enclosing.call.enclosing`. */
  enclosing: Attempt | undefined
  /** The latest attempt. */
  last: Attempt | undefined = undefined

  // The rest of the fields are the recorder's own.
  /** False when nobody listens, so that attempts skip their clocks and classification. */
  recording: boolean
  order: number = ++state.callsBegun
  readonly otelContext: Context | undefined
  /** The `observe` call that records this one's attempts in its place. */
  observer: Call | undefined = undefined
  /** The first attempt's span in the application's trace. */
  firstCopy: SpanContext | undefined = undefined
  /** A call inside this one has failed an attempt, and needs this sequence to point to. */
  enclosesFailure = false
  plannedBackoffMs: number | undefined = undefined
  quotaAvailable: number | undefined = undefined
  quotaCapacity: number | undefined = undefined
  stopReason: StopReason | undefined = undefined
  succeeded = false
  ended = false
  private ownSequenceId: string | undefined = undefined
  private ownTraceId: string | undefined = undefined
  private keepsSuccess: boolean | undefined = undefined

  /** A call that has a `sibling` takes that one's place in the trace, whatever is active now. */
  constructor(options: CallOptions, scope: Scope, sibling?: Pick<Call, 'otelContext'>) {
    const otel = registry()
    this.operation = options.operation
    this.dependency = options.dependency
    this.library = options.library
    this.maxAttempts = options.maxAttempts
    this.idempotent = options.idempotent
    this.idempotencyKey = options.idempotencyKey
    this.correlationId = options.correlationId?.toString() || scope.correlationId
    this.enclosing = nearestRunning(scope.attempt)
    this.otelContext = sibling ? sibling.otelContext : activeContext(otel)
    this.recording = isRecording(otel)
  }

  /** Begins the next attempt, which makes the one before it, if it failed, a `retry`. Any async context will do. */
  attempt(twin?: Attempt): Attempt {
    const previous = this.last
    this.last = new Attempt(this, previous, twin)
    this.plannedBackoffMs = undefined
    previous?.decide()
    return this.last
  }

  /** The wait that the policy chose before the next attempt. */
  planBackoff(milliseconds: number): void {
    this.plannedBackoffMs = milliseconds
    this.observer?.planBackoff(milliseconds)
  }

  /** The retry quota after the latest attempt. Give it before that attempt's `succeed`, or before what follows a failure. */
  setQuota(available: number, capacity?: number): void {
    this.quotaAvailable = available
    this.quotaCapacity = capacity
    this.observer?.setQuota(available, capacity)
  }

  /** Sets `innerGaveUp` on every attempt around this call. It works without telemetry too. */
  markEnclosingAttempts(): void {
    for (let outer = this.enclosing; outer; outer = outer.call.enclosing) outer.innerGaveUp = true
  }

  /**
   * No attempt follows: a failed last one becomes `gave_up`. Without a reason, that is `max_attempts` if they were
   * used up and `unknown` otherwise. Only the first `end` counts.
   */
  end(stopReason?: StopReason): void {
    if (this.ended) return
    this.ended = true
    this.stopReason = stopReason ?? this.stopReason
    if (this.observer) this.observer.stopReason = this.stopReason
    this.last?.decide()
    // Or a job that starts its next run from inside an attempt would keep every past run in memory.
    if (!this.last?.running) this.enclosing = nearestRunning(this.enclosing)
  }

  /** The first attempt's span ID. IDs are made on first use, since a folded success needs none. */
  get sequenceId(): string {
    if (this.observer) return this.observer.sequenceId
    this.ownSequenceId ??= isSampled(this.firstCopy) ? this.firstCopy.spanId : newSpanId()
    return this.ownSequenceId
  }

  get traceId(): string {
    this.ownTraceId ??=
      (this.firstCopy ?? spanContextIn(this.otelContext))?.traceId ?? this.enclosing?.call.traceId ?? newTraceId()
    return this.ownTraceId
  }

  get parentSequenceId(): string | undefined {
    return this.enclosing?.call.sequenceId ?? sequenceInBaggage(this.otelContext)
  }

  /** Whether a first-try success gets a span. Outside any trace, nested calls follow the outermost. */
  get sampled(): boolean {
    if (this.keepsSuccess === undefined) {
      const traced = this.firstCopy ?? spanContextIn(this.otelContext)
      this.keepsSuccess = state.sink?.sample(traced ? isSampled(traced) : this.enclosing?.call.sampled) ?? false
    }
    return this.keepsSuccess
  }
}

/** Whether anybody listens: our export, or the application's metrics. */
export const isRecording = (otel: Registry | undefined): boolean =>
  state.sink !== undefined || otel?.metrics !== undefined

function isSampled(span: SpanContext | undefined): span is SpanContext {
  return span !== undefined && (span.traceFlags & TraceFlags.SAMPLED) !== 0
}

/** Timers and sockets outlive the attempt that made them, and what they do later is no part of it. */
export function nearestRunning(innermost: Attempt | undefined): Attempt | undefined {
  let attempt = innermost
  while (attempt && !attempt.running) attempt = attempt.call.enclosing
  return attempt
}
