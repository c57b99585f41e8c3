/** Makes one kind of call for as many milliseconds as its parent asks, and answers with its totals so far. */
import { AsyncLocalStorage } from 'node:async_hooks'
import { trace } from '@opentelemetry/api'
import { observe, retry } from '@retrylens/sdk'
import { start } from '@retrylens/sdk/node'
import { retry as cockatielRetry, ExponentialBackoff, handleAll } from 'cockatiel'

interface Way {
  call(): Promise<unknown>
  flush?(): Promise<unknown>
}

/** Flushing this often keeps the stock span processor from dropping spans, and ours from folding them. */
const CALLS_PER_FLUSH = 2000

const [subject, endpoint] = process.argv.slice(2)
const work = async (): Promise<number> => 1
const policy = cockatielRetry(handleAll, { maxAttempts: 2, backoff: new ExponentialBackoff() })
const ourCall = (): Promise<number> => retry(work, { operation: 'load', dependency: 'db', idempotent: true })

function startOurs(sampler: string): Way['flush'] {
  process.env.OTEL_TRACES_SAMPLER = sampler
  return start({ serviceName: 'bench', endpoint }).flush
}

async function startOpenTelemetry(sampler: string): Promise<Way['flush']> {
  Object.assign(process.env, {
    OTEL_TRACES_SAMPLER: sampler,
    OTEL_METRICS_EXPORTER: 'none',
    OTEL_LOGS_EXPORTER: 'none',
  })
  const { NodeSDK, tracing } = await import('@opentelemetry/sdk-node')
  const { OTLPTraceExporter } = await import('@opentelemetry/exporter-trace-otlp-http')
  const exporter = new OTLPTraceExporter({ url: `${endpoint}/v1/traces` })
  const processor = new tracing.BatchSpanProcessor(exporter)
  new NodeSDK({ serviceName: 'bench', spanProcessors: [processor], autoDetectResources: false }).start()
  return () => processor.forceFlush().then(() => exporter.forceFlush())
}

/** The span that `retry` emits for a first-try success, written by hand. */
function cockatielWithSpan(): Way['call'] {
  const tracer = trace.getTracer('bench')
  return () =>
    policy.execute(({ attempt }) =>
      tracer.startActiveSpan('load', async (span) => {
        try {
          const result = await work()
          span.setAttributes({
            'retry.attempt': attempt + 1,
            'retry.sequence_id': span.spanContext().spanId,
            'retry.outcome': 'success',
            'retry.dependency': 'db',
            'retry.library': 'cockatiel',
            'retry.backoff_ms': 0,
            'retry.max_attempts': 3,
            'retry.quota.available': 500,
            'retry.quota.capacity': 500,
            'retry.idempotent': true,
          })
          return result
        } finally {
          span.end()
        }
      }),
    )
}

const WAYS = {
  cockatiel: async () => ({ call: () => policy.execute(work) }),
  cockatielSpans: async () => ({ flush: await startOpenTelemetry('always_on'), call: cockatielWithSpan() }),
  cockatielUnsampled: async () => ({ flush: await startOpenTelemetry('always_off'), call: cockatielWithSpan() }),
  notStarted: async () => ({ call: ourCall }),
  spans: async () => ({ flush: startOurs('always_on'), call: ourCall }),
  folded: async () => ({ flush: startOurs('always_off'), call: ourCall }),
  observed: async () => ({
    flush: startOurs('always_off'),
    call: () => observe({ operation: 'load', dependency: 'db' }, (attempt) => attempt(work)),
  }),
  unsampled: async () => {
    await startOpenTelemetry('always_off')
    return { flush: startOurs(''), call: ourCall }
  },
} satisfies Record<string, () => Promise<Way>>

export type Subject = keyof typeof WAYS

const { call, flush }: Way = await WAYS[subject as Subject]()
const storage = new AsyncLocalStorage()
let calls = 0

async function callFor(milliseconds: number): Promise<void> {
  const endsAt = performance.now() + milliseconds
  for (; performance.now() < endsAt; calls += CALLS_PER_FLUSH) {
    for (let done = 0; done < CALLS_PER_FLUSH; done++) await call()
    await flush?.()
  }
}

function report(): void {
  const { user, system } = process.cpuUsage()
  process.send?.({ calls, cpuMicros: user + system })
}

process.on('message', (milliseconds: number) => storage.run('a request', callFor, milliseconds).then(report))
process.on('disconnect', () => process.exit())
report()
