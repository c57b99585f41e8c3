import {
  type Context,
  type ContextManager,
  createContextKey,
  isSpanContextValid,
  type MeterProvider,
  propagation,
  type SpanContext,
  type TextMapPropagator,
  type Tracer,
  type TracerProvider,
  trace,
} from '@opentelemetry/api'
import { ATTR } from '../attributes.ts'
import { state } from './state.ts'

export const SCOPE_NAME = '@retrylens/sdk'

/** Where every copy of the OpenTelemetry API keeps what is registered with it. */
export const REGISTRY_KEY = Symbol.for('opentelemetry.js.api.1')

/** OpenTelemetry's instrumentation leaves alone what is sent in a context that has this. */
export const SUPPRESS_TRACING = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING')

export interface Registry {
  trace?: TracerProvider
  context?: ContextManager
  metrics?: MeterProvider
  propagation?: TextMapPropagator
}

/** The API itself answers with no-ops for what is missing, which would make every call pay for using them. */
export const registry = (): Registry | undefined => (globalThis as Record<symbol, Registry | undefined>)[REGISTRY_KEY]

/** Remembers `derive`'s last result: providers change at most a few times in a process's life. */
export function perProvider<P, T>(derive: (provider: P) => T): (provider: P | undefined) => T | undefined {
  let last: P | undefined
  let derived: T | undefined
  return (provider) => {
    if (provider !== last) {
      derived = provider === undefined ? undefined : derive(provider)
      last = provider
    }
    return derived
  }
}

const tracerOf = perProvider((provider: TracerProvider) => provider.getTracer(SCOPE_NAME))
const sendsBaggage = perProvider((propagator: TextMapPropagator) => propagator.fields().includes('baggage'))

/** A tracer of the application's own OpenTelemetry, if it has one. */
export const applicationTracer = (): Tracer | undefined => tracerOf(registry()?.trace)

export const activeContext = (otel: Registry | undefined): Context | undefined =>
  (otel?.context ?? state.ownContexts)?.active()

export function spanContextIn(active: Context | undefined): SpanContext | undefined {
  const found = active && trace.getSpanContext(active)
  return found && isSpanContextValid(found) ? found : undefined
}

export const propagatesBaggage = (): boolean => sendsBaggage(registry()?.propagation) === true

/** Tells the services that are called in `active` which sequence encloses their calls. */
export function withSequenceInBaggage(active: Context, sequenceId: string): Context {
  const baggage = propagation.getBaggage(active) ?? propagation.createBaggage()
  return propagation.setBaggage(active, baggage.setEntry(ATTR.parentSequenceId, { value: sequenceId }))
}

/** The upstream service's sequence. Baggage comes from outside, so only what looks like an ID is taken. */
export function sequenceInBaggage(active: Context | undefined): string | undefined {
  const value = active && propagation.getBaggage(active)?.getEntry(ATTR.parentSequenceId)?.value
  return value !== undefined && /^[\w-]{1,64}$/.test(value) ? value : undefined
}
