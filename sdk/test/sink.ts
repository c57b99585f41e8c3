import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { gunzipSync } from 'node:zlib'
import { onTestFinished } from 'vitest'
import { ATTR } from '../src/attributes.ts'
import { type StartOptions, start } from '../src/node.ts'
import { decodeRequest } from './otlp.ts'

type Value = string | number | boolean | undefined

/** A received attempt. Each key of `ATTR` is a field: `attempt`, `outcome`, `stopReason`, `sequenceId` and so on. */
export type Received = Record<keyof typeof ATTR, Value> & {
  operation: string
  service: Value
  traceId: string
  spanId: string
  parentSpanId: string | undefined
  startMs: number
  durationMs: number
  errorMessage: string | undefined
  resource: Record<string, Value>
}

const valuesOf = (attributes: { key: string; value: Record<string, Value> }[] = []) =>
  Object.fromEntries(
    attributes.map(({ key, value }) => [key, value.whole ? Number(value.whole) : Object.values(value)[0]]),
  )

function decode(body: Buffer): Received[] {
  const received: Received[] = []
  for (const { resource, scopeSpans } of decodeRequest(body).resourceSpans) {
    const resourceValues = valuesOf(resource.attributes)
    for (const span of scopeSpans.flatMap((scope: { spans: unknown[] }) => scope.spans)) {
      const values = valuesOf(span.attributes)
      received.push({
        ...(Object.fromEntries(Object.entries(ATTR).map(([field, key]) => [field, values[key]])) as Received),
        operation: span.name,
        service: resourceValues['service.name'],
        traceId: span.traceId.toString('hex'),
        spanId: span.spanId.toString('hex'),
        parentSpanId: span.parentSpanId?.toString('hex'),
        startMs: Number(span.startTimeUnixNano) / 1e6,
        durationMs: Number(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano)) / 1e6,
        errorMessage: span.status.message,
        resource: resourceValues,
      })
    }
  }
  return received
}

/** The figures of `rates`, with summaries counted in full. */
export function figuresOf(attempts: Received[]) {
  const figures = { attempts: 0, calls: 0, retries: 0, recovered: 0, failed: 0 }
  const stopReasons: Record<string, number> = {}
  for (const { attempt, outcome, stopReason, count: folded } of attempts) {
    const count = Number(folded ?? 1)
    figures.attempts += count
    figures[attempt === 1 ? 'calls' : 'retries'] += count
    if (outcome === 'success' && attempt !== 1) figures.recovered += count
    if (outcome !== 'gave_up') continue
    figures.failed += count
    stopReasons[String(stopReason)] = (stopReasons[String(stopReason)] ?? 0) + count
  }
  return { ...figures, stopReasons }
}

/** A loopback OTLP collector that, like the real one, keeps one version of a span: the settled or largest one. */
export async function startSink(port = 0) {
  const byIdentity = new Map<string, Received>()
  const store = (span: Received) => {
    if (span.attempt === undefined) return void sink.reports.push(span.resource)
    const identity = `${span.startMs} ${span.traceId} ${span.spanId}`
    const known = byIdentity.get(identity)
    if (!known || (span.outcome !== 'failure' && !(Number(span.count) < Number(known.count))))
      byIdentity.set(identity, span)
  }
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined)
    if (!bytes) return
    const message = request.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes
    const body = message.toString('latin1')
    sink.requests.push({ url: request.url, headers: request.headers, body })
    if (sink.intercept?.(response, body)) return
    for (const span of decode(message)) store(span)
    if (sink.answerAfterMs) await sleep(sink.answerAfterMs, undefined, { ref: false })
    response.setHeader('content-type', 'application/x-protobuf').end()
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
  const attempts = (filter: Partial<Received> = {}) =>
    [...byIdentity.values()]
      .filter((span) => Object.entries(filter).every(([key, value]) => span[key as keyof Received] === value))
      .sort((a, b) => a.startMs - b.startMs)
  const sink = {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [] as { url: string | undefined; headers: IncomingHttpHeaders; body: string }[],
    /** The resources of spans that only say what their process watches. */
    reports: [] as Received['resource'][],
    /** Each answer waits for this, although what it answers is stored already. */
    answerAfterMs: 0,
    /** Return true to take over a request, which is then not stored. */
    intercept: undefined as ((response: ServerResponse, body: string) => unknown) | undefined,
    /** Oldest first, optionally only those with these fields. */
    attempts,
    figures: (filter?: Partial<Received>) => figuresOf(attempts(filter)),
    /** The attempts of each call, oldest first. Summaries are in none. */
    sequences(filter?: Partial<Received>) {
      const sequences = new Map<Value, Received[]>()
      for (const span of attempts(filter)) {
        if (span.sequenceId) sequences.set(span.sequenceId, [...(sequences.get(span.sequenceId) ?? []), span])
      }
      return [...sequences.values()]
    },
    clear() {
      byIdentity.clear()
      sink.requests.length = 0
    },
    async close() {
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
    },
  }
  return sink
}

export type Sink = Awaited<ReturnType<typeof startSink>>

/** Records this process's attempts until the test ends. Call `await recording.flush()` before looking at them. */
export async function startRecording(options: StartOptions = {}) {
  const sink = await startSink()
  const telemetry = start({ serviceName: 'test', endpoint: sink.endpoint, ...options })
  onTestFinished(async () => {
    sink.intercept = undefined
    await telemetry.shutdown()
    await sink.close()
  })
  return Object.assign(sink, telemetry)
}
