import { hash } from 'node:crypto'
import { ATTR, ERROR_CLASSES, OUTCOMES, PROCESS_ATTR, STOP_REASONS } from '@retrylens/sdk/attributes'
import { scrubMessage } from '@retrylens/sdk/scrub/index'
import { toRfc3339 } from '../model/time.ts'
import type { Attempt } from '../store/write/attempt.ts'
import type { RefusalReason } from '../store/write/refusals.ts'
import { LIMITS } from './limits.ts'
import type { PartialSuccess } from './otlp/encodings.ts'
import { RequestTooLargeError, SLOT, type Span, type SpanVisitor, type Value } from './otlp/span.ts'
import type { Sender } from './sender.ts'
import type { SeriesRegistry, ServiceSeries } from './series-registry.ts'
import { amount, durations, id, MAX_MS, name, text, whole, yesOrNo } from './values.ts'

const [NO_TRACE, NO_SPAN] = ['0'.repeat(32), '0'.repeat(16)]
/** Sums of many such waits still fit a rollup's 64 bits. */
const MAX_SUM_MS = 1e13
const MAX_REASONS = 5
const REPORTED = Object.values(PROCESS_ATTR)

/** The times, in epoch milliseconds, between which an attempt may start. */
export interface Window {
  from: number
  to: number
}

/** Turns one request's spans into attempts, and keeps the account of those it could not. Both encodings feed it. */
export class AttemptMapper implements SpanVisitor {
  readonly attempts: Attempt[] = []
  /** The resources that sent attempts or reported on their process. */
  readonly senders: Sender[] = []
  readonly rejections = new Map<RefusalReason, number>()
  rejected = 0
  ignored = 0
  readonly #reasons = new Set<string>()
  readonly #registry: SeriesRegistry
  readonly #window: Window
  #resource = new Map<string, Value>()
  #resources = 0
  #sender: Sender | undefined
  #service: ServiceSeries | undefined
  #version = ''

  constructor(registry: SeriesRegistry, window: Window) {
    this.#registry = registry
    this.#window = window
  }

  /** With no span rejected, OTLP lets this carry a warning. */
  get partialSuccess(): PartialSuccess | undefined {
    return this.#reasons.size === 0
      ? undefined
      : { rejectedSpans: this.rejected, errorMessage: [...this.#reasons].join(' ') }
  }

  resource(attributes: Map<string, Value>): void {
    if (++this.#resources > LIMITS.resources) throw tooMany(LIMITS.resources, 'resources')
    this.#resource = attributes
    this.#service = this.#sender = undefined
    if (REPORTED.some((key) => attributes.has(key))) this.#sender = this.#addSender()
    this.#version = name(attributes.get('service.version'))
  }

  otherSpan(): void {
    this.#checkCount()
    this.ignored++
  }

  unreadableSpan(reason: string): void {
    this.#reject('invalid', reason)
  }

  attempt(span: Span): void {
    const { values } = span
    const startUs = Math.round(span.startNs / 1000)
    const attempt = whole(values[SLOT.attempt])
    const count = values[SLOT.count] === undefined ? 1 : whole(values[SLOT.count])
    const fault = faultOf(span, attempt, count)
    if (fault) {
      this.unreadableSpan(fault)
      return
    }
    const durationUs = Math.min(Math.max(Math.round(span.endNs / 1000) - startUs, 0) || 0, MAX_MS * 1000)
    if (!this.#admits(startUs / 1000, durationUs / 1000)) return
    this.#checkCount()

    const outcome = this.#oneOf(OUTCOMES, values[SLOT.outcome], ATTR.outcome) ?? (span.failed ? 'failure' : 'success')
    const sequenceId = id(values[SLOT.sequenceId])
    const isSummary = count > 1 || (values[SLOT.count] !== undefined && sequenceId === '')
    const dependency = text(values[SLOT.dependency]) || text(values[SLOT.serverAddress])
    this.#service ??= this.#findService()

    // One literal is made several times as quickly as a copy that is then filled in.
    const row: Attempt = {
      startUs,
      traceId: span.traceId,
      spanId: span.spanId,
      durationUs,
      // Known names have been cleaned before.
      series: this.#service.known(dependency, span.name) ?? this.#service.series(name(dependency), name(span.name)),
      serviceVersion: this.#version,
      sequenceId: isSummary ? span.spanId : sequenceId || impliedSequenceId(span),
      correlationId: id(values[SLOT.correlationId]) || span.traceId,
      attempt,
      folded: 0,
      foldedWaitMs: undefined,
      foldedDurationsMs: '',
      outcome,
      stopReason: '',
      errorClass: '',
      errorType: '',
      errorMessage: '',
      statusCode: whole(values[SLOT.statusCode], 999),
      idempotent: yesOrNo(values[SLOT.idempotent]),
      library: name(values[SLOT.library]),
      libraryVersion: name(values[SLOT.libraryVersion]),
      inferred: yesOrNo(values[SLOT.inferred]) ?? false,
      parentSequenceId: id(values[SLOT.parentSequenceId]),
      maxAttempts: whole(values[SLOT.maxAttempts]),
      backoffMs: amount(values[SLOT.backoffMs]),
      plannedBackoffMs: amount(values[SLOT.plannedBackoffMs]),
      retryAfterMs: amount(values[SLOT.retryAfterMs]),
      idempotencyKeyHash: id(values[SLOT.idempotencyKeyHash]),
      quotaAvailable: amount(values[SLOT.quotaAvailable]),
      quotaCapacity: amount(values[SLOT.quotaCapacity]),
    }
    if (outcome !== 'success') this.#readFailure(span, row)
    if (isSummary) this.#readSummary(span, count, row)
    this.attempts.push(row)
  }

  #readFailure({ values, statusMessage }: Span, row: Attempt): void {
    if (row.outcome === 'gave_up') {
      row.stopReason = this.#oneOf(STOP_REASONS, values[SLOT.stopReason], ATTR.stopReason) ?? 'unknown'
    }
    row.errorClass = this.#oneOf(ERROR_CLASSES, values[SLOT.errorClass], ATTR.errorClass) ?? 'unknown'
    row.errorType = name(values[SLOT.errorType])
    row.errorMessage = scrubMessage(statusMessage, row.series.operation)
  }

  #readSummary({ values }: Span, count: number, row: Attempt): void {
    row.folded = count
    row.foldedWaitMs = amount(values[SLOT.waitedMs], MAX_SUM_MS)
    const pairs = durations(values[SLOT.durationsMs], count)
    if (pairs !== undefined) row.foldedDurationsMs = pairs
    else
      this.#note(`Ignored: ${ATTR.durationsMs} must be pairs such as 12.5:40,18:3, for at most ${ATTR.count} attempts.`)
  }

  /** The sender's times are noted even if the span is rejected, since its clock may be the reason. */
  #admits(startMs: number, durationMs: number): boolean {
    this.#sender ??= this.#addSender()
    const sender = this.#sender
    const endMs = startMs + durationMs
    if (startMs > sender.lastStart) sender.lastStart = startMs
    if (endMs < sender.firstEnd) sender.firstEnd = endMs
    if (endMs > sender.lastEnd) sender.lastEnd = endMs
    const { from, to } = this.#window
    if (startMs >= from && startMs <= to) return true
    if (startMs > to) this.#reject('ahead', "startTimeUnixNano is more than an hour ahead; check the sender's clock")
    else this.#reject('too_old', `startTimeUnixNano is before ${toRfc3339(from)}, outside the retention period`)
    return false
  }

  #reject(kind: RefusalReason, reason: string): void {
    this.#checkCount()
    this.rejected++
    this.rejections.set(kind, (this.rejections.get(kind) ?? 0) + 1)
    this.#note(`Rejected: ${reason}.`)
  }

  #checkCount(): void {
    if (this.attempts.length + this.rejected + this.ignored >= LIMITS.spans) throw tooMany(LIMITS.spans, 'spans')
  }

  #addSender(): Sender {
    this.#service ??= this.#findService()
    const { environment, service } = this.#service
    const sender = {
      environment,
      service,
      resource: this.#resource,
      lastStart: 0,
      firstEnd: Number.POSITIVE_INFINITY,
      lastEnd: 0,
    }
    if (this.senders.length < LIMITS.sendersInRequest) this.senders.push(sender)
    return sender
  }

  #findService(): ServiceSeries {
    const named = (key: string): string => name(this.#resource.get(key))
    const environment = named('deployment.environment.name') || named('deployment.environment')
    return this.#registry.service(environment, named('service.name') || 'unknown_service')
  }

  #oneOf<Name extends string>(names: readonly Name[], value: Value | undefined, key: string): Name | undefined {
    if (value === undefined || value === '') return undefined
    const known = names[names.indexOf(value as Name)]
    if (known === undefined) this.#note(`Ignored: ${key} must be one of ${names.join(', ')}.`)
    return known
  }

  #note(reason: string): void {
    if (this.#reasons.size < MAX_REASONS) this.#reasons.add(reason)
  }
}

function faultOf(span: Span, attempt: number, count: number): string | undefined {
  if (span.traceId.length !== NO_TRACE.length || span.traceId === NO_TRACE)
    return 'traceId must be 16 bytes (in JSON 32 hex digits, not base64), not all zero'
  if (span.spanId.length !== NO_SPAN.length || span.spanId === NO_SPAN)
    return 'spanId must be 8 bytes (in JSON 16 hex digits, not base64), not all zero'
  if (attempt === 0) return `${ATTR.attempt} must be a whole number from 1`
  if (count === 0) return `${ATTR.count} must be a whole number from 1`
  if (!(span.startNs > 0 && span.startNs < 2 ** 64)) return 'startTimeUnixNano is missing or not a number'
  return undefined
}

function tooMany(limit: number, things: string): RequestTooLargeError {
  return new RequestTooLargeError(`The request has more than ${limit} ${things}; send smaller batches.`)
}

function impliedSequenceId({ traceId, parentSpanId, name }: Span): string {
  return hash('sha1', `${traceId}/${parentSpanId}/${name}`).slice(0, 16)
}
