import type { Attributes, Context, Span, SpanContext } from '@opentelemetry/api'
import type { ErrorClass, Outcome, StopReason } from '../attributes.ts'

/** What a span says of a failure. The classifier's results fit. */
export interface Failure {
  errorClass: ErrorClass
  errorType?: string | undefined
  statusCode?: number | undefined
  message?: string | undefined
  retryAfterMs?: number | undefined
}

/** A request that the process is serving. Each has one object, so work for two of them is never taken for one call. */
export interface Inbound {
  /** These apply where the application's OpenTelemetry has no span. */
  readonly traceId?: string | undefined
  readonly parentSpanId?: string | undefined
}

/** What async context carries. An attempt is its own scope. */
export interface Scope {
  readonly correlationId: string | undefined
  readonly attempt: Attempt | undefined
  readonly inbound?: Inbound | undefined
}

/** Where a call stands that another delivery or process began. */
export interface Continuation {
  sequenceId: string
  /** The number of the first attempt that is made here, from 1. */
  attempt: number
  /** The wait before it, where that is known. */
  backoffMs?: number | undefined
}

/** What is known of a call. It may be assigned later, and then applies to attempts not yet exported. */
export interface CallFacts {
  /** The span's name. Keep IDs out of it. */
  operation: string
  dependency?: string | undefined
  /** The request's URL or path. It is never exported, and tells which IDs to hide in an error's text. */
  url?: string | URL | undefined
  library?: string | undefined
  libraryVersion?: string | undefined
  maxAttempts?: number | undefined
  /** Leave it out when unknown. */
  idempotent?: boolean | undefined
  /** Only its hash is exported. */
  idempotencyKey?: string | undefined
}

/** A `loop` retries any work. Each attempt of a `client` is one request. A `request` is one seen on the wire. */
export type CallKind = 'loop' | 'client' | 'request'

export interface CallOptions extends CallFacts {
  /** Default: `loop`. */
  kind?: CallKind | undefined
  /** The operation's name is only a fallback, for work that sends no request. */
  placeholder?: boolean | undefined
  continues?: Continuation | undefined
  /** Default: that of the scope. */
  correlationId?: string | number | undefined
}

/** One logical operation. */
export interface Call extends CallFacts {
  readonly kind: CallKind
  readonly correlationId: string | undefined
  /** The attempt that was running around this call when it began. */
  enclosing: Attempt | undefined
  /** The latest attempt. */
  last: Attempt | undefined
  succeeded: boolean
  ended: boolean
  /** No library, caller or header said which attempts belong together. */
  inferred: boolean
  readonly sequenceId: string
  readonly traceId: string

  /** Begins the next attempt, which makes the one before it, if it failed, a `retry`. Any async context will do. */
  attempt(twin?: Attempt): Attempt
  /** The wait that the policy chose before the next attempt. */
  planBackoff(milliseconds: number): void
  /** The retry quota after the latest attempt. Give it before that attempt's `succeed`, or before what follows a failure. */
  setQuota(available: number, capacity?: number): void
  /** Sets `innerGaveUp` on every attempt around this call. It works without telemetry too. */
  markEnclosingAttempts(): void
  /**
   * No attempt follows here: a failed last one becomes `gave_up`. Without a reason, that is `max_attempts` if they were
   * used up and `unknown` otherwise. A call that `continues` gives up only for a reason or at its limit. Only the first
   * `end` counts.
   */
  end(stopReason?: StopReason): void
  /** Another delivery or process will make the next attempt, so a failed last one is a `retry`. */
  handOver(): void

  // The rest is the recorder's own.
  /** False when nobody listens, so that attempts skip their clocks and classification. */
  recording: boolean
  readonly order: number
  readonly placeholder: boolean
  /** It was begun without a dependency, so its requests name one. */
  readonly unnamed: boolean
  readonly inbound: Inbound | undefined
  readonly otelContext: Context | undefined
  readonly continues: Continuation | undefined
  readonly parentSequenceId: string | undefined
  /** Whether a first-try success gets a span. */
  readonly sampled: boolean
  /** The `observe` call that records this one's attempts in its place. */
  observer: Call | undefined
  /** The first attempt's span in the application's trace. */
  firstCopy: SpanContext | undefined
  /** A call inside this one has failed an attempt, and needs this sequence to point to. */
  enclosesFailure: boolean
  /** The dependency of a call inside this one that counts its requests itself. */
  innerDependency: string | undefined
  /** How many attempts were begun through `attempt`. */
  begun: number
  handedOver: boolean
  plannedBackoffMs: number | undefined
  quotaAvailable: number | undefined
  quotaCapacity: number | undefined
  stopReason: StopReason | undefined
  /** Makes this call the rest of an earlier one. */
  join(earlier: Call): void
}

export type Watched<T> = T extends PromiseLike<infer Value> ? Promise<Value> : T

/** What the store tells spans apart by. */
export interface SpanIdentity {
  traceId: string
  spanId: string
  /** Since the epoch. */
  startMs: number
}

/** One try. Only the first of `succeed`, `fail`, `failAs`, `settle` and `discard` counts. */
export interface Attempt extends Scope {
  readonly call: Call
  /** From 1. */
  number: number
  running: boolean
  /** What `retry` imposes on the calls inside this attempt. The recorder only carries it. */
  limits: object | undefined
  /** A call inside this attempt has used up its own retries. */
  innerGaveUp: boolean
  /** It may be refined until the next attempt begins or the call ends. */
  failure: Failure | undefined
  statusCode: number | undefined
  /** Times are those of `real.now()`. */
  startedAt: number
  endedAt: number | undefined

  /** Runs `work` inside this attempt's async context and nothing more. It may be called many times. */
  run<T>(work: () => T): T
  run<T, A>(work: (argument: A) => T, argument: A): T
  /**
   * Runs `work` as the whole attempt and settles it by the result, which is passed on unchanged, as is an error.
   * A thenable comes back as a native promise; synchronous work stays synchronous.
   */
  wrap<T>(work: () => T): Watched<T>
  /** Stops the clock, for when the verdict comes later than the attempt's end. */
  stop(): void
  /** The attempt returned `value`: a failure if that is a Response with a 4xx or 5xx status, else a success. */
  settle(value: unknown): void
  succeed(statusCode?: number): void
  /** Fails with an error or a response, which is classified here. */
  fail(cause: unknown): void
  /** Fails with a classification that the caller has made. */
  failAs(failure: Failure): void
  /** It was no attempt after all, as with a cache hit. Requests that it sent count by themselves. */
  discard(): void

  // The rest is the recorder's own.
  readonly spanId: string
  backoffMs: number | undefined
  readonly plannedBackoffMs: number | undefined
  /** Its span in the application's trace. */
  copy: Span | undefined
  /** Attempts inside this one, of which it may yet stand for one. */
  parts: Attempt[] | undefined
  /** The running attempt that has this one among its parts. */
  heldBy: Attempt | undefined
  /** The attempt that stands for this one. */
  mergedInto: Attempt | undefined
  /** The request on the wire that this attempt is, or stands for. */
  request: Attempt | undefined
  /** A call inside this attempt that has counted a request itself. */
  countedInside: Call | undefined
  /** Why the latest request inside this attempt failed. */
  innerFailure: Failure | undefined
  /** On a failed request: code that nobody has told us of may yet send it again. */
  mayBeRetried: boolean
  /** On a failed request: whether it was itself a retry is not known yet, so it cannot be counted. */
  isInDoubt: boolean
  /** Its caller took it for a success, but its request failed. */
  overruled: boolean
  /** It is counted only through an attempt that stands for it. */
  silent: boolean
  /** The provisional span that has been sent for it. */
  reported: SpanIdentity | undefined
  concluded: boolean
  /** Exports the attempt if its outcome is known by now. */
  decide(): void
  /** Exports the attempt with this outcome. Without one, only its span in the application's trace is ended. */
  conclude(outcome: Outcome | undefined): void
}

/** An attempt, or a summary of several. */
export interface AttemptSpan extends SpanIdentity {
  name: string
  parentSpanId?: string | undefined
  durationMs: number
  attributes: Attributes
  /** Present, even if empty, exactly when the attempt failed. */
  errorText?: string | undefined
  /** Its outcome is not known yet, and a span with the same identity will follow. */
  provisional?: boolean | undefined
  /** It follows a provisional span, and takes its place. */
  corrects?: boolean | undefined
}

/** Where attempts go once telemetry is started. */
export interface Sink {
  /** Whether a failure may wait for its outcome until the sink calls `reportOpen`. If not, it is added at once. */
  readonly holds: boolean
  /** A failure waits, so `reportOpen` is due soon. */
  wake(): void
  /** Whether to keep a first-try success as a span, given the decision of the application's trace, if any. */
  sample(traceSampled: boolean | undefined): boolean
  add(span: AttemptSpan): void
  /** Counts a first-try success without a span of its own. */
  fold(attempt: Attempt, startMs: number, durationMs: number): void
}
