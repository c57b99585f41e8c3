import { type Context, isSpanContextValid, SpanStatusCode, trace } from '@opentelemetry/api'
import { ATTR } from '../attributes.ts'
import { isOn, setting } from '../settings.ts'
import { applicationTracer, propagatesBaggage, spanContextIn, withSequenceInBaggage } from './otel.ts'
import { state } from './state.ts'
import type { Attempt, AttemptSpan } from './types.ts'
import { reportFault } from './warn.ts'

const copiesAreOn = setting('RETRYLENS_TRACE_COPIES', isOn)

/** Starts the attempt's span in the application's own trace. It is marked, so that only our export of it counts. */
export function startCopy(attempt: Attempt, twin: Attempt | undefined): void {
  const { call } = attempt
  if (!(state.traceCopies ?? copiesAreOn())) return
  try {
    let span = twin?.copy
    if (twin) twin.copy = undefined
    let parent = call.otelContext
    // Outside any trace, the first attempt is the root, so that the call is one trace.
    if (parent && call.firstCopy && !spanContextIn(parent)) parent = trace.setSpanContext(parent, call.firstCopy)
    span ??= applicationTracer()?.startSpan(call.operation, { attributes: { [ATTR.copy]: true } }, parent)
    if (!span) return
    if (call.begun === 1 && isSpanContextValid(span.spanContext())) call.firstCopy = span.spanContext()
    if (span.isRecording()) attempt.copy = span
  } catch (fault) {
    reportFault("starting a span in the application's trace", fault)
  }
}

/**
 * The OpenTelemetry context for the attempt's work, unless the caller's will do. A copy that the sampler refused is
 * left out: as a parent, it would silence spans that the application had without us.
 */
export function contextOf(attempt: Attempt, outer: Context): Context | undefined {
  const traced = attempt.copy && trace.setSpan(outer, attempt.copy)
  return propagatesBaggage() ? withSequenceInBaggage(traced ?? outer, attempt.call.sequenceId) : traced
}

export function endCopy({ copy, endedAt }: Attempt, { name, attributes, errorText }: AttemptSpan): void {
  if (!copy) return
  copy.updateName(name)
  copy.setAttributes(attributes)
  // The text stays out: our collector scrubs secrets from it, and the application's tracing vendor may not.
  if (errorText !== undefined) copy.setStatus({ code: SpanStatusCode.ERROR })
  copy.end(endedAt)
}
