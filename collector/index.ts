import type { IncomingMessage } from 'node:http'
import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import type { Logger } from 'pino'
import type { Registry } from 'prom-client'
import type { Store } from '../store/index.ts'
import { repeat } from '../store/repeat.ts'
import { earliestOf } from '../store/write/batch.ts'
import { Admission } from './admission.ts'
import { BodyReader } from './body.ts'
import { Committer } from './committer.ts'
import { DecodingQueue } from './decoding.ts'
import { LIMITS } from './limits.ts'
import { AttemptMapper } from './mapping.ts'
import { collectorMetrics } from './metrics.ts'
import { type Encoding, encodingOf, JSON_ENCODING, type PartialSuccess } from './otlp/encodings.ts'
import { MalformedRequestError, RequestTooLargeError, type Steps } from './otlp/span.ts'
import { busy, Refusal } from './refusal.ts'
import { SenderNotes } from './sender-notes.ts'

export interface CollectorOptions {
  store: Store
  registry: Registry
  log: Logger
  /** Reports a fault that may repeat many times a second. */
  onError(error: unknown): void
  /** Why the request may not send spans, if so. */
  deny(c: Context): { status: 401 | 403; detail: string } | undefined
  maxSeriesPerService?: number | undefined
}

export interface Collector {
  routes: Hono<{ Bindings: HttpBindings }>
  /** Rejects while spans cannot be stored. */
  checkReady(): Promise<void>
  stop(): Promise<void>
}

type Decoded = Pick<AttemptMapper, 'rejected' | 'rejections' | 'ignored' | 'senders' | 'partialSuccess'> & {
  accepted: number
  stored: Promise<void> | undefined
}

const REFRESH_MS = 10_000
const NOTES_MS = 5000
/** The sender's clock as it sent the request, in epoch ms. */
const SENT_AT_HEADER = 'x-retrylens-sent-at'

export async function startCollector(options: CollectorOptions): Promise<Collector> {
  const { store, onError } = options
  const admission = new Admission(store, options.maxSeriesPerService ?? LIMITS.seriesPerService, options.log)
  await admission.refresh()
  // Not fatal: on a full disk the service must still start, to delete and to be read.
  let lastWriteFailed = false
  try {
    await store.intake.flush()
    // The embedded engine's journal keeps attempts until their marks are stored.
    if (store.mode === 'server') await store.writer.markUnfinished()
  } catch (error) {
    lastWriteFailed = true
    onError(error)
  }
  const refreshing = repeat(() => admission.refresh().then(() => REFRESH_MS), onError)

  const notes = new SenderNotes(store, options.log)
  const noting = repeat(() => notes.save().then(() => NOTES_MS), onError)

  const bodies = new BodyReader()
  const decoding = new DecodingQueue()
  const metrics = collectorMetrics(options.registry, () => committer.waitingAttempts)
  const committer: Committer = new Committer(async (batch) => {
    const observe = metrics.commitSeconds.startTimer()
    const block = batch.toBlock()
    try {
      await store.intake.accept(block)
      lastWriteFailed = false
      observe()
    } catch (error) {
      lastWriteFailed = true
      throw error
    }
    // The resend is told which spans are too old.
    if (!(await store.cutoff.spares(earliestOf(block)))) {
      throw new Refusal(503, 'Old attempts were being deleted as these spans were stored; send them again.', 'busy')
    }
  })

  /** Only numbers wait for the commit. Holding the body or the attempts so long would double the garbage collector's work. */
  function* decodeAndCommit(body: Buffer, encoding: Encoding): Steps<Decoded> {
    if (committer.isFull) throw busy()
    const mapper = new AttemptMapper(admission.registry, admission.window())
    yield* encoding.decode(body, mapper)
    const { attempts, rejected, rejections, ignored, senders, partialSuccess } = mapper
    const stored = attempts.length > 0 ? committer.commit(attempts, body.length) : undefined
    return { stored, accepted: attempts.length, rejected, rejections, ignored, senders, partialSuccess }
  }

  async function ingest(request: IncomingMessage, encoding: Encoding): Promise<PartialSuccess | undefined> {
    if (committer.isFull) throw busy()
    const { headers, socket } = request
    const sentAt = Number(headers[SENT_AT_HEADER])
    const arrival = {
      at: Date.now(),
      sentAt: sentAt > 0 && sentAt < 2 ** 48 ? sentAt : undefined,
      address: socket.remoteAddress ?? '',
    }
    const read = await bodies.read(request, (chunks) =>
      decoding.run(chunks, headers['content-encoding'], (body) => decodeAndCommit(body, encoding)),
    )
    await Promise.all([read.stored, notes.note(read.senders, arrival).catch(onError)])
    metrics.accepted.inc(read.accepted)
    metrics.rejected.inc(read.rejected)
    metrics.ignored.inc(read.ignored)
    for (const [reason, spans] of read.rejections) store.refusals.note(reason, spans)
    return read.partialSuccess
  }

  function toRefusal(error: unknown): Refusal {
    if (error instanceof Refusal) return error
    if (error instanceof MalformedRequestError) return new Refusal(400, error.message)
    if (error instanceof RequestTooLargeError) return new Refusal(413, error.message)
    onError(error)
    // Never 500: clients drop their spans on that.
    return new Refusal(503, 'The spans could not be stored just now; send them again.')
  }

  const routes = new Hono<{ Bindings: HttpBindings }>().all('/v1/traces', async (c) => {
    const requested = encodingOf(c.req.header('content-type'))
    const encoding = requested ?? JSON_ENCODING
    const answer = (status: number, body: string | Uint8Array): Response => {
      metrics.requests.inc({ status })
      return new Response(body, { status, headers: { 'content-type': encoding.contentType, ...EXTRA_HEADERS[status] } })
    }
    try {
      const denial = options.deny(c)
      if (denial) throw new Refusal(denial.status, denial.detail)
      if (c.req.method !== 'POST') throw new Refusal(405, 'Send spans with POST.')
      if (!requested) throw new Refusal(415, 'Content-Type must be application/x-protobuf or application/json.')
      return answer(200, encoding.success(await ingest(c.env.incoming, encoding)))
    } catch (error) {
      const { status, rpcCode, message, reason } = toRefusal(error)
      if (reason) store.refusals.note(reason)
      return answer(status, encoding.failure(rpcCode, message))
    }
  })

  return {
    routes,
    // Tries a write itself, because a load balancer sends nothing more to a collector that is not ready.
    async checkReady() {
      if (lastWriteFailed) await store.intake.flush().then(() => store.writer.probe())
      lastWriteFailed = false
    },
    async stop() {
      await Promise.all([refreshing.stop(), noting.stop()])
      await notes.save().catch(onError)
    },
  }
}

const EXTRA_HEADERS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer' },
  405: { allow: 'POST' },
  // The JS exporter drops its batch when asked to wait longer than what is left of its 10 seconds.
  503: { 'retry-after': '1' },
}
