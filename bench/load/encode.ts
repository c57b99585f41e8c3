import { gzipSync } from 'node:zlib'
import type { Attributes } from '@opentelemetry/api'
import { ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer'
import { ATTR, PROCESS_ATTR } from '@retrylens/sdk/attributes'
import { readableSpans } from '../../sdk/src/export/readable-span.ts'
import type { Attempt } from '../../store/write/attempt.ts'

export type Pair = [key: string, value: string | number | boolean]

export interface Body {
  contentType: string
  contentEncoding?: string | undefined
  bytes: Uint8Array
}

/** `isAttempt` says which spans keep their retry attributes; the rest pass for ordinary HTTP spans. */
export type Encoder = (batch: Attempt[], isAttempt?: (index: number) => boolean) => Body

export function resourcePairs({ series, serviceVersion }: Attempt): Pair[] {
  return [
    ['service.name', series.service],
    ['service.version', serviceVersion],
    ['deployment.environment.name', series.environment],
    ['telemetry.sdk.language', 'nodejs'],
    ['telemetry.sdk.name', 'opentelemetry'],
  ]
}

export function spanPairs(row: Attempt): Pair[] {
  const all: [string, Pair[1] | undefined][] = [
    [ATTR.attempt, row.attempt],
    [ATTR.sequenceId, row.sequenceId],
    [ATTR.correlationId, row.correlationId],
    [ATTR.dependency, row.series.dependency],
    [ATTR.maxAttempts, row.maxAttempts],
    [ATTR.outcome, row.outcome],
    [ATTR.stopReason, row.stopReason || undefined],
    [ATTR.errorClass, row.errorClass || undefined],
    [ATTR.errorType, row.errorType || undefined],
    [ATTR.statusCode, row.statusCode || undefined],
    [ATTR.backoffMs, row.backoffMs],
    [ATTR.plannedBackoffMs, row.plannedBackoffMs],
    [ATTR.idempotent, row.idempotent],
    [ATTR.quotaAvailable, row.quotaAvailable],
    [ATTR.quotaCapacity, row.quotaCapacity],
    [ATTR.library, row.library],
  ]
  return all.filter((pair): pair is Pair => pair[1] !== undefined)
}

function httpPairs({ series, correlationId }: Attempt): Pair[] {
  return [
    ['http.request.method', 'GET'],
    ['url.full', `https://${series.dependency}/v1/resource/${correlationId}`],
    ['url.scheme', 'https'],
    ['server.address', series.dependency],
    ['server.port', 443],
    ['network.protocol.version', '1.1'],
    ['user_agent.original', 'node'],
    [ATTR.statusCode, 200],
  ]
}

export const encodeJson: Encoder = (batch, isAttempt = () => true) => {
  const attributes = (pairs: Pair[]): object[] =>
    pairs.map(([key, value]) => {
      if (typeof value === 'string') return { key, value: { stringValue: value } }
      if (typeof value === 'boolean') return { key, value: { boolValue: value } }
      return { key, value: Number.isInteger(value) ? { intValue: value } : { doubleValue: value } }
    })
  const spans = batch.map((row, index) => ({
    traceId: row.traceId,
    spanId: row.spanId,
    name: row.series.operation,
    kind: 1,
    startTimeUnixNano: `${row.startUs}000`,
    endTimeUnixNano: `${row.startUs + row.durationUs}000`,
    attributes: attributes(isAttempt(index) ? spanPairs(row) : httpPairs(row)),
    status: row.errorMessage ? { code: 2, message: row.errorMessage } : { code: 0 },
  }))
  const resource = { attributes: attributes(resourcePairs(batch[0] as Attempt)) }
  const request = { resourceSpans: [{ resource, scopeSpans: [{ scope: { name: '@retrylens/sdk' }, spans }] }] }
  return { contentType: 'application/json', bytes: Buffer.from(JSON.stringify(request)) }
}

/** What the SDK says of its process in each request. The baseline is spared storing it with each span. */
const PROCESS = {
  'host.name': 'worker-7f9c6d5b8-x2k4q',
  [PROCESS_ATTR.sdkVersion]: '0.1.0',
  [PROCESS_ATTR.watchesRequests]: true,
  [PROCESS_ATTR.hookedLibraries]: 'axios-retry@4.5.0,p-retry@7.1.1',
}

/** The SDK's own encoder, as it sends to a collector on the same machine. */
export const encodeProtobuf: Encoder = (batch, isAttempt = () => true) => {
  const spans = batch.map((row, index) => ({
    name: row.series.operation,
    traceId: row.traceId,
    spanId: row.spanId,
    // The SDK rounds down to the microsecond.
    startMs: (row.startUs + 0.5) / 1000,
    durationMs: row.durationUs / 1000,
    attributes: attributesOf(isAttempt(index) ? spanPairs(row) : httpPairs(row)),
    errorText: row.errorMessage || undefined,
  }))
  const resource = { ...attributesOf(resourcePairs(batch[0] as Attempt)), ...PROCESS }
  const bytes = ProtobufTraceSerializer.serializeRequest(readableSpans({ resource, spans })) as Uint8Array
  return { contentType: 'application/x-protobuf', bytes }
}

/** Several times as quick as `Object.fromEntries`. */
function attributesOf(pairs: Pair[]): Attributes {
  const attributes: Attributes = {}
  for (const [key, value] of pairs) attributes[key] = value
  return attributes
}

/** At zlib's default level, as exporters compress. */
const gzipped =
  (encode: Encoder): Encoder =>
  (...spans) => {
    const { contentType, bytes } = encode(...spans)
    return { contentType, contentEncoding: 'gzip', bytes: gzipSync(bytes) }
  }

export const ENCODERS = {
  /** As the SDK sends to another machine. */
  sdk: gzipped(encodeProtobuf),
  protobuf: encodeProtobuf,
  json: encodeJson,
  gzippedJson: gzipped(encodeJson),
}
