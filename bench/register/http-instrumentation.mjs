// OpenTelemetry with only its HTTP and undici instrumentation. It exports to SPANS_URL, or else discards its spans.
import { getNodeAutoInstrumentations } from '@opentelemetry/auto-instrumentations-node'
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { NodeSDK } from '@opentelemetry/sdk-node'

Object.assign(process.env, {
  OTEL_NODE_ENABLED_INSTRUMENTATIONS: 'http,undici',
  OTEL_METRICS_EXPORTER: 'none',
  OTEL_LOGS_EXPORTER: 'none',
})
const url = process.env.SPANS_URL
const discard = { onStart() {}, onEnd() {}, forceFlush: async () => {}, shutdown: async () => {} }
new NodeSDK({
  autoDetectResources: false,
  instrumentations: getNodeAutoInstrumentations(),
  ...(url ? { traceExporter: new OTLPTraceExporter({ url }) } : { spanProcessors: [discard] }),
}).start()
