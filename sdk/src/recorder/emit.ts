import { createHash } from 'node:crypto'
import type { Attributes } from '@opentelemetry/api'
import { ATTR, type Outcome, type StopReason } from '../attributes.ts'
import type { Attempt } from './attempt.ts'
import { epochMs } from './clock.ts'
import { endCopy } from './copy.ts'
import { measure } from './metrics.ts'
import { spanContextIn } from './otel.ts'
import { type AttemptSpan, state } from './state.ts'
import { bounded, boundedErrorText, MAX_NAME, MAX_TEXT } from './text.ts'
import { reportFault } from './warn.ts'

/** Hands an attempt whose outcome is known to the metrics, the application's trace and our export. */
export function emit(attempt: Attempt, outcome: Outcome): void {
  try {
    const { call } = attempt
    const stopReason = outcome === 'gave_up' ? stopReasonOf(attempt) : undefined
    const { sink } = state
    const folds = outcome === 'success' && attempt.number === 1 && !call.enclosesFailure && !call.sampled
    if (folds) sink?.fold(attempt, epochMs(attempt.startedAt))
    if (attempt.copy || (sink && !folds)) {
      const span = spanOf(attempt, outcome, stopReason)
      if (!folds) sink?.add(span)
      endCopy(attempt, span)
    }
    measure(attempt, outcome, stopReason)
  } catch (fault) {
    reportFault('recording an attempt', fault)
  }
}

function stopReasonOf({ call, number }: Attempt): StopReason {
  return call.stopReason ?? (number >= (call.maxAttempts ?? Number.POSITIVE_INFINITY) ? 'max_attempts' : 'unknown')
}

function spanOf(attempt: Attempt, outcome: Outcome, stopReason: StopReason | undefined): AttemptSpan {
  const { call, failure } = attempt
  const attributes: Attributes = {
    [ATTR.attempt]: attempt.number,
    [ATTR.sequenceId]: call.sequenceId,
    [ATTR.outcome]: outcome,
  }
  const text = (name: string, value: string | undefined): void => {
    if (value) attributes[name] = bounded(value, MAX_NAME)
  }
  const number = (name: string, value: number | undefined): void => {
    if (value !== undefined && Number.isFinite(value)) attributes[name] = Math.round(value * 1000) / 1000
  }
  text(ATTR.dependency, call.dependency)
  text(ATTR.library, call.library)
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
  text(ATTR.errorType, failure?.errorType)
  text(ATTR.stopReason, stopReason)
  attempt.stop()
  return {
    name: bounded(call.operation, MAX_NAME),
    traceId: call.traceId,
    spanId: attempt.spanId,
    parentSpanId: spanContextIn(call.otelContext)?.spanId ?? call.enclosing?.spanId,
    startMs: epochMs(attempt.startedAt),
    durationMs: (attempt.endedAt ?? attempt.startedAt) - attempt.startedAt,
    attributes,
    errorText: failure && boundedErrorText(failure.message),
  }
}

const hashOf = (key: string): string => createHash('sha256').update(String(key)).digest('hex').slice(0, 16)
