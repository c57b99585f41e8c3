import { createRequire } from 'node:module'
import {
  type ContextAPI,
  type ContextManager,
  context,
  ProxyTracerProvider,
  SpanStatusCode,
  type TraceAPI,
  type Tracer,
  type TracerProvider,
  trace,
} from '@opentelemetry/api'
import { ATTR } from '../attributes.ts'
import { newSpanId, newTraceId } from '../recorder/ids.ts'
import { perProvider, REGISTRY_KEY, type Registry, registry } from '../recorder/otel.ts'
import { currentScope, state } from '../recorder/state.ts'
import { scrubMessage, scrubName } from '../scrub/index.ts'
import { shared } from '../shared.ts'
import { withEnvironment } from './environment.ts'
import type { ReadableSpan } from './readable-span.ts'

/** The build points this at the copy in the package. */
declare const PACKED_SDK_NODE: string | undefined

const own = shared<{ provider?: TracerProvider; apis: Map<ContextAPI, TraceAPI> }>('sdk-node', () => ({
  apis: new Map(),
}))

/**
 * Backs the OpenTelemetry API with sdk-node for an application that has no SDK, so that its spans give attempts their
 * trace. Nothing is registered, since the API accepts only the first registration: an SDK that the application starts
 * later takes over. sdk-node is loaded when the application first uses the API.
 */
export function standInForApplicationTracing(): void {
  if (registry()?.trace) return
  for (const api of [{ context, trace }, ...commonJsApi()]) {
    if (!own.apis.has(api.context)) lendContexts(api.context)
    own.apis.set(api.context, api.trace)
  }
  lendTracers()
}

/** From 1.10, `import` and `require` each give an API of their own. */
function commonJsApi(): { context: ContextAPI; trace: TraceAPI }[] {
  try {
    return [createRequire(import.meta.url)('@opentelemetry/api')]
  } catch {
    return []
  }
}

function lendContexts(api: ContextAPI): void {
  const { active, with: runWith, bind } = api
  const ours = (): ContextManager | undefined => (registry()?.context ? undefined : state.ownContexts)
  api.active = () => ours()?.active() ?? active.call(api)
  api.bind = (bound, target) => ours()?.bind(bound, target) ?? Reflect.apply(bind, api, [bound, target])
  api.with = (...call) => {
    if (!registry()?.context && !registry()?.trace) ownProvider()
    const contexts = ours()
    return contexts ? contexts.with(...call) : Reflect.apply(runWith, api, call)
  }
}

/** While nothing is registered, each API answers with a proxy that waits for its delegate. */
function lendTracers(): void {
  for (const api of own.apis.values()) (api.getTracerProvider() as ProxyTracerProvider).setDelegate(standIn)
}

/** Modules keep their tracers for good, so these look for the application's provider at every span. */
const standIn: TracerProvider = {
  getTracer(...scope): Tracer {
    const tracerOf = perProvider((provider: TracerProvider) => provider.getTracer(...scope))
    const current = (): Tracer => tracerOf(registry()?.trace ?? ownProvider()) as Tracer
    return {
      startSpan: (...call) => current().startSpan(...call),
      startActiveSpan(...call: unknown[]) {
        const tracer = current()
        return Reflect.apply(tracer.startActiveSpan, tracer, call)
      },
    }
  },
}

function ownProvider(): TracerProvider {
  own.provider ??= startSdkNode()
  return own.provider
}

/** sdk-node registers what it starts, so it starts against a blank registry, which is then taken away. */
function startSdkNode(): TracerProvider {
  const host = globalThis as Record<symbol, Registry | undefined>
  const real = host[REGISTRY_KEY]
  const { OTEL_TRACES_SAMPLER, OTEL_TRACES_SAMPLER_ARG } = process.env
  try {
    const specifier = typeof PACKED_SDK_NODE === 'string' ? PACKED_SDK_NODE : '@opentelemetry/sdk-node'
    const { NodeSDK }: typeof import('@opentelemetry/sdk-node') = createRequire(import.meta.url)(specifier)
    host[REGISTRY_KEY] = undefined
    // It has no option to ignore the environment, and even an empty `logRecordProcessors` registers a logger.
    withEnvironment({ OTEL_TRACES_SAMPLER, OTEL_TRACES_SAMPLER_ARG, OTEL_LOGS_EXPORTER: 'none' }, () => {
      const spanProcessors = [{ onStart() {}, onEnd: exportIfAttempt, async forceFlush() {}, async shutdown() {} }]
      // A span that the application starts for an inbound request stays in the caller's trace.
      const generateTraceId = (): string => currentScope().inbound?.traceId ?? newTraceId()
      const idGenerator = { generateTraceId, generateSpanId: newSpanId }
      new NodeSDK({
        spanProcessors,
        idGenerator,
        metricReaders: [],
        textMapPropagator: null,
        autoDetectResources: false,
      }).start()
    })
    const started = registry() as Registry
    state.ownContexts = started.context
    return (started.trace as ProxyTracerProvider).getDelegate()
  } catch {
    // A bundled application has no such file. Its own spans stay the no-ops that they were.
    return new ProxyTracerProvider()
  } finally {
    host[REGISTRY_KEY] = real
    lendTracers()
  }
}

/** The collector drops every other span, so only attempts that the application wrote by hand are sent. */
function exportIfAttempt(span: ReadableSpan): void {
  const { name, attributes, startTime, duration, status } = span
  if (attributes[ATTR.attempt] === undefined) return
  const { traceId, spanId } = span.spanContext()
  state.sink?.add({
    name: scrubName(name),
    traceId,
    spanId,
    parentSpanId: span.parentSpanContext?.spanId,
    startMs: startTime[0] * 1000 + startTime[1] / 1e6,
    durationMs: duration[0] * 1000 + duration[1] / 1e6,
    attributes,
    errorText: status.code === SpanStatusCode.ERROR ? scrubMessage(status.message, name) : undefined,
  })
}
