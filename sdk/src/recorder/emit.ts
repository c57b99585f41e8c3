import { createHash } from 'node:crypto'
import type { Attributes } from '@opentelemetry/api'
import { ATTR, type Outcome, type StopReason } from '../attributes.ts'
import { scrubMessage, scrubName } from '../scrub/index.ts'
import { epochMs } from './clock.ts'
import { endCopy } from './copy.ts'
import { measure } from './metrics.ts'
import { spanContextIn } from './otel.ts'
import { stopReasonOf } from './outcome.ts'
import { state } from './state.ts'
import { bounded, MAX_NAME, MAX_TEXT } from './text.ts'
import type { Attempt, AttemptSpan } from './types.ts'
import { reportFault } from './warn.ts'

/** Hands an attempt to our export, the application's trace and its metrics. Without an outcome, it is not counted. */
export function emit(attempt: Attempt, outcome: Outcome | undefined): void {
  try {
    const { call, startedAt, endedAt = startedAt } = attempt
    if (!outcome) {
      if (attempt.copy) endCopy(attempt, spanOf(attempt, attempt.failure ? 'failure' : 'success'))
      return
    }
    const stopReason = outcome === 'gave_up' ? stopReasonOf(attempt) : undefined
    const { sink } = state
    const isPlain = outcome === 'success' && attempt.number === 1 && !call.enclosesFailure && !attempt.reported
    const folds = isPlain && !call.sampled
    if (folds) sink?.fold(attempt, epochMs(startedAt), endedAt - startedAt)
    if (attempt.copy || (sink && !folds)) {
      const span = spanOf(attempt, outcome, stopReason)
      if (!folds) sink?.add(span)
      endCopy(attempt, span)
    }
    // A series for every URL would be a cost in the application's metrics that nobody asked for.
    if (call.kind !== 'request') measure(attempt, outcome, stopReason)
  } catch (fault) {
    reportFault('recording an attempt', fault)
  }
}

/** Has a failure counted before its outcome is known. */
export function emitProvisional(attempt: Attempt): void {
  if (attempt.reported || attempt.silent || !attempt.call.recording) return
  try {
    const span = spanOf(attempt, 'failure')
    span.provisional = true
    attempt.reported = { traceId: span.traceId, spanId: span.spanId, startMs: span.startMs }
    state.sink?.add(span)
  } catch (fault) {
    reportFault('recording an attempt', fault)
  }
}

function spanOf(attempt: Attempt, outcome: Outcome, stopReason?: StopReason): AttemptSpan {
  const { call, failure, reported } = attempt
  const attributes: Attributes = {
    [ATTR.attempt]: attempt.number,
    [ATTR.sequenceId]: bounded(call.sequenceId, MAX_NAME),
    [ATTR.outcome]: outcome,
  }
  const text = (name: string, value: string | undefined): void => {
    if (value) attributes[name] = bounded(value, MAX_NAME)
  }
  const number = (name: string, value: number | undefined): void => {
    if (value !== undefined && Number.isFinite(value)) attributes[name] = Math.round(value * 1000) / 1000
  }
  text(ATTR.dependency, call.dependency && scrubName(String(call.dependency)))
  text(ATTR.library, call.library)
  text(ATTR.libraryVersion, call.libraryVersion)
  if (call.inferred) attributes[ATTR.inferred] = true
  number(ATTR.backoffMs, attempt.backoffMs)
  number(ATTR.maxAttempts, call.maxAttempts)
  number(ATTR.quotaAvailable, call.quotaAvailable)
  number(ATTR.quotaCapacity, call.quotaCapacity)
  if (call.idempotent !== undefined) attributes[ATTR.idempotent] = call.idempotent
  if (call.correlationId) attributes[ATTR.correlationId] = bounded(call.correlationId, MAX_TEXT)
  text(ATTR.parentSequenceId, call.parentSequenceId)
  text(ATTR.idempotencyKeyHash, call.idempotencyKey === undefined ? undefined : hashOf(call.idempotencyKey))
  number(ATTR.plannedBackoffMs, attempt.plannedBackoffMs)
  number(ATTR.statusCode, failure ? failure.statusCode : attempt.statusCode)
  number(ATTR.retryAfterMs, failure?.retryAfterMs)
  text(ATTR.errorClass, failure?.errorClass)
  text(ATTR.errorType, failure?.errorType && scrubName(failure.errorType))
  text(ATTR.stopReason, stopReason)
  const name = scrubName(String(call.operation))
  const startMs = epochMs(attempt.startedAt)
  const durationMs = (attempt.endedAt ?? attempt.startedAt) - attempt.startedAt
  return {
    name,
    traceId: reported?.traceId ?? call.traceId,
    spanId: reported?.spanId ?? attempt.spanId,
    parentSpanId: spanContextIn(call.otelContext)?.spanId ?? call.enclosing?.spanId ?? call.inbound?.parentSpanId,
    startMs: reported?.startMs ?? startMs,
    durationMs: reported ? Math.max(0, startMs + durationMs - reported.startMs) : durationMs,
    attributes,
    errorText: failure && scrubMessage(failure.message, name, call.url),
    corrects: reported !== undefined,
  }
}

const hashOf = (key: string): string => createHash('sha256').update(String(key)).digest('hex').slice(0, 16)
