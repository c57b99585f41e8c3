import { hash } from 'node:crypto'
import { ATTR, ERROR_CLASSES, OUTCOMES, STOP_REASONS } from '@retrylens/sdk/attributes'
import { type Attempt, MAX_ID_LENGTH } from '../store/write/attempt.ts'
import { LIMITS } from './limits.ts'
import type { PartialSuccess } from './otlp/encodings.ts'
import { SLOT, type Span, type SpanVisitor, type Value } from './otlp/span.ts'
import { rememberingScrub } from './scrub.ts'
import type { SeriesRegistry, ServiceSeries } from './series-registry.ts'

const cleanName = rememberingScrub(LIMITS.nameLength, 'name')
const cleanMessage = rememberingScrub(LIMITS.errorMessageLength, 'message')

const [NO_TRACE, NO_SPAN] = ['0'.repeat(32), '0'.repeat(16)]
const MAX_UINT32 = 2 ** 32 - 1
/** Longer than any wait or attempt, and short enough for sums and histograms. */
const MAX_MS = 366 * 24 * 3600 * 1000
const MAX_REASONS = 5

/** The times, in epoch milliseconds, between which an attempt may start. */
export interface Window {
  from: number
  to: number
}

/** Turns one request's spans into attempts, and keeps the account of those it could not. Both encodings feed it. */
export class AttemptMapper implements SpanVisitor {
  readonly attempts: Attempt[] = []
  rejected = 0
  ignored = 0
  readonly #reasons = new Set<string>()
  readonly #registry: SeriesRegistry
  readonly #window: Window
  #resource = new Map<string, Value>()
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
    this.#resource = attributes
    this.#service = undefined
    this.#version = cleanName(text(attributes.get('service.version')))
  }

  otherSpan(): void {
    this.ignored++
  }

  unreadableSpan(reason: string): void {
    this.rejected++
    this.#note(`Rejected: ${reason}.`)
  }

  attempt(span: Span): void {
    const { values } = span
    const startUs = Math.round(span.startNs / 1000)
    const attempt = whole(values[SLOT.attempt], MAX_UINT32)
    const count = values[SLOT.count] === undefined ? 1 : whole(values[SLOT.count], MAX_UINT32)
    const fault = this.#fault(span, startUs / 1000, attempt, count)
    if (fault) {
      this.unreadableSpan(fault)
      return
    }

    const outcome = this.#oneOf(OUTCOMES, values[SLOT.outcome], ATTR.outcome) ?? (span.failed ? 'failure' : 'success')
    const failed = outcome !== 'success'
    const sequenceId = id(values[SLOT.sequenceId])
    const isSummary = count > 1 || (values[SLOT.count] !== undefined && sequenceId === '')
    const idempotent = values[SLOT.idempotent]
    const dependency = text(values[SLOT.dependency]) || text(values[SLOT.serverAddress])
    this.#service ??= this.#findService()

    this.attempts.push({
      startUs,
      traceId: span.traceId,
      spanId: span.spanId,
      durationUs: Math.min(Math.max(Math.round(span.endNs / 1000) - startUs, 0) || 0, MAX_MS * 1000),
      // Known names have been cleaned before.
      series:
        this.#service.known(dependency, span.name) ?? this.#service.series(cleanName(dependency), cleanName(span.name)),
      serviceVersion: this.#version,
      library: cleanName(text(values[SLOT.library])),
      sequenceId: isSummary ? span.spanId : sequenceId || impliedSequenceId(span),
      correlationId: id(values[SLOT.correlationId]) || span.traceId,
      parentSequenceId: id(values[SLOT.parentSequenceId]),
      attempt,
      maxAttempts: whole(values[SLOT.maxAttempts], MAX_UINT32),
      folded: isSummary ? count : 0,
      outcome,
      stopReason:
        outcome === 'gave_up' ? (this.#oneOf(STOP_REASONS, values[SLOT.stopReason], ATTR.stopReason) ?? 'unknown') : '',
      errorClass: failed ? (this.#oneOf(ERROR_CLASSES, values[SLOT.errorClass], ATTR.errorClass) ?? 'unknown') : '',
      errorType: failed ? cleanName(text(values[SLOT.errorType])) : '',
      errorMessage: failed ? cleanMessage(span.statusMessage) : '',
      statusCode: whole(values[SLOT.statusCode], 999),
      backoffMs: amount(values[SLOT.backoffMs]),
      plannedBackoffMs: amount(values[SLOT.plannedBackoffMs]),
      retryAfterMs: amount(values[SLOT.retryAfterMs]),
      idempotent: idempotent === undefined ? undefined : BOOLEANS.get(idempotent),
      idempotencyKeyHash: id(values[SLOT.idempotencyKeyHash]),
      quotaAvailable: amount(values[SLOT.quotaAvailable]),
      quotaCapacity: amount(values[SLOT.quotaCapacity]),
    })
  }

  #fault(span: Span, startMs: number, attempt: number, count: number): string | undefined {
    if (span.traceId.length !== NO_TRACE.length || span.traceId === NO_TRACE)
      return 'traceId must be 16 bytes (in JSON 32 hex digits, not base64), not all zero'
    if (span.spanId.length !== NO_SPAN.length || span.spanId === NO_SPAN)
      return 'spanId must be 8 bytes (in JSON 16 hex digits, not base64), not all zero'
    if (attempt === 0) return `${ATTR.attempt} must be a whole number from 1`
    if (count === 0) return `${ATTR.count} must be a whole number from 1`
    if (!(startMs > 0)) return 'startTimeUnixNano is missing or not a number'
    if (startMs > this.#window.to) return "startTimeUnixNano is more than an hour ahead; check the sender's clock"
    if (startMs < this.#window.from) {
      return `startTimeUnixNano is before ${new Date(this.#window.from).toISOString()}, outside the retention period`
    }
    return undefined
  }

  #findService(): ServiceSeries {
    const name = (key: string): string => cleanName(text(this.#resource.get(key)))
    const environment = name('deployment.environment.name') || name('deployment.environment')
    return this.#registry.service(environment, name('service.name') || 'unknown_service')
  }

  #oneOf<Name extends string>(names: readonly Name[], value: Value | undefined, key: string): Name | undefined {
    if (value === undefined || value === '') return undefined
    const name = names[names.indexOf(value as Name)]
    if (name === undefined) this.#note(`Ignored: ${key} must be one of ${names.join(', ')}.`)
    return name
  }

  #note(reason: string): void {
    if (this.#reasons.size < MAX_REASONS) this.#reasons.add(reason)
  }
}

const BOOLEANS = new Map<Value, boolean>([
  [true, true],
  ['true', true],
  [false, false],
  ['false', false],
])

function impliedSequenceId({ traceId, parentSpanId, name }: Span): string {
  return hash('sha1', `${traceId}/${parentSpanId}/${name}`).slice(0, 16)
}

function text(value: Value | undefined): string {
  return typeof value === 'string' ? value : value == null ? '' : String(value)
}

function id(value: Value | undefined): string {
  return value === undefined ? '' : text(value).slice(0, MAX_ID_LENGTH)
}

/** A number that is not negative; undefined for anything else. */
function amount(value: Value | undefined): number | undefined {
  const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : value
  return typeof number === 'number' && number >= 0 ? Math.min(number, MAX_MS) : undefined
}

/** A whole number from 1 to `max`; 0 for anything else. */
function whole(value: Value | undefined, max: number): number {
  const number = amount(value) ?? 0
  return Number.isInteger(number) && number <= max ? number : 0
}
