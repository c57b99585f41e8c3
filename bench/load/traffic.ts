import type { ErrorClass } from '@retrylens/sdk/attributes'
import type { OperationSeries } from '../../model/series.ts'
import { type Attempt, BLANK_ATTEMPT } from '../../store/write/attempt.ts'

export interface TrafficShape {
  spans: number
  /** When the call at this share of the run starts, in epoch milliseconds. */
  timeAt(progress: number, random: () => number): number
  series: number
  retriedShare: number
  /** The chance that a retry fails too. */
  failsAgain: number
  /** A dependency whose every attempt fails. */
  down?: string
  /** Pads each error's text to this length with words of its own, as a stack trace or a response body does. */
  messageLength?: number
  spansPerRequest: number
  seed: number
}

const SERIES_PER_SERVICE = 10
const MAX_ATTEMPTS = 3

export const live = (): number => performance.timeOrigin + performance.now() - 1000

export const USUAL = { series: 200, retriedShare: 0.15, failsAgain: 0.25, spansPerRequest: 512, seed: 1 } as const

const FAILURES: { errorClass: ErrorClass; errorType: string; statusCode: number; errorMessage: string }[] = [
  { errorClass: 'transient', errorType: '503', statusCode: 503, errorMessage: 'Request failed with status code 503' },
  { errorClass: 'throttle', errorType: '429', statusCode: 429, errorMessage: 'Too Many Requests' },
  { errorClass: 'transient', errorType: 'ECONNRESET', statusCode: 0, errorMessage: 'read ECONNRESET' },
  { errorClass: 'timeout', errorType: 'TimeoutError', statusCode: 0, errorMessage: 'The operation timed out' },
]

/** xorshift128: its period is long enough that 10 million spans never repeat an ID. */
function seededWords(seed: number): () => number {
  const state = Uint32Array.of(0x9e3779b9, 0x243f6a88, 0xb7e15162, Math.imul(seed, 0x85ebca6b))
  return () => {
    const [x, y, z, w] = [state[0], state[1], state[2], state[3]] as [number, number, number, number]
    const t = x ^ (x << 11)
    state[0] = y
    state[1] = z
    state[2] = w
    state[3] = w ^ (w >>> 19) ^ t ^ (t >>> 8)
    return state[3]
  }
}

/** Seeded requests, each of one service's attempts, as an exporter would batch them. */
export function* traffic(shape: TrafficShape): Generator<Attempt[]> {
  const word = seededWords(shape.seed)
  const random = (): number => word() / 2 ** 32
  const scratch = Buffer.alloc(16)
  const hex = (bytes: number): string => {
    for (let at = 0; at < bytes; at += 4) scratch.writeUInt32LE(word(), at)
    return scratch.toString('hex', 0, bytes)
  }
  const uuid = (id = hex(16)): string =>
    `${id.slice(0, 8)}-${id.slice(8, 12)}-4${id.slice(13, 16)}-a${id.slice(17, 20)}-${id.slice(20)}`
  const padded = (message: string): string =>
    shape.messageLength
      ? message.padEnd(shape.messageLength, `; at handler (app/orders.js) for request ${uuid()}`)
      : message
  const allSeries = Array.from(
    { length: shape.series },
    (_, index): OperationSeries => ({
      environment: 'production',
      service: `service-${Math.floor(index / SERIES_PER_SERVICE)}`,
      dependency: `dependency-${(index * 7) % 40}.internal`,
      operation: `GET /v1/resource-${index % 50}/{id}`,
    }),
  )
  const batches = new Map<string, Attempt[]>()

  for (let made = 0; made < shape.spans; ) {
    const index = Math.floor(random() * shape.series)
    const series = allSeries[index] as OperationSeries
    const [traceId, sequenceId] = [hex(16), hex(8)]
    const correlationId = random() < 0.5 ? uuid() : traceId
    let startUs = Math.round(shape.timeAt(made / shape.spans, random) * 1000)
    const isDown = series.dependency === shape.down
    let fails = random() < shape.retriedShare || isDown

    for (let attempt = 1; made < shape.spans; attempt++) {
      const plannedBackoffMs = attempt === 1 ? undefined : Math.round(random() * 50 * 2 ** attempt)
      const backoffMs = plannedBackoffMs === undefined ? 0 : Math.round((plannedBackoffMs + random() * 2) * 1000) / 1000
      const durationUs = Math.round(
        (5000 + (index % 17) * 4000) * Math.exp((random() + random() + random() - 1.5) * 1.2),
      )
      const failure = fails ? FAILURES[word() % FAILURES.length] : undefined
      const givesUp = fails && attempt === MAX_ATTEMPTS
      startUs += Math.round(backoffMs * 1000)

      const batch = batches.get(series.service) ?? []
      batches.set(series.service, batch)
      batch.push({
        ...BLANK_ATTEMPT,
        startUs,
        traceId,
        spanId: attempt === 1 ? sequenceId : hex(8),
        durationUs,
        series,
        serviceVersion: '1.42.0',
        library: 'retrylens',
        sequenceId,
        correlationId,
        parentSequenceId: '',
        attempt,
        maxAttempts: MAX_ATTEMPTS,
        folded: 0,
        outcome: givesUp ? 'gave_up' : fails ? 'retry' : 'success',
        stopReason: givesUp ? 'max_attempts' : '',
        errorClass: failure?.errorClass ?? '',
        errorType: failure?.errorType ?? '',
        errorMessage: failure ? padded(failure.errorMessage) : '',
        statusCode: failure?.statusCode ?? 200,
        backoffMs,
        plannedBackoffMs,
        retryAfterMs: undefined,
        idempotent: true,
        idempotencyKeyHash: '',
        quotaAvailable: fails ? 486 : 500,
        quotaCapacity: 500,
      })
      made++
      if (batch.length === shape.spansPerRequest) {
        batches.delete(series.service)
        yield batch
      }
      if (!fails || givesUp) break
      startUs += durationUs
      fails = random() < shape.failsAgain || isDown
    }
  }
  yield* batches.values()
}
