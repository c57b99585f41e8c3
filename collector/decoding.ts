import { setImmediate } from 'node:timers/promises'
import { promisify } from 'node:util'
import { gunzip, gunzipSync } from 'node:zlib'
import { LIMITS } from './limits.ts'
import type { Steps } from './otlp/span.ts'
import { busy, Refusal, tooLarge } from './refusal.ts'

/** How long a large body keeps the main thread at a time. */
const SLICE_MS = 10
const INFLATING = { chunkSize: 256 * 1024 }
const MIN_CHUNK_BYTES = 16 * 1024
const inflate = promisify(gunzip)

/** The body's bytes last only until the steps end. */
type Decode<Result> = (body: Buffer) => Steps<Result>

/**
 * Shares the main thread and the memory among bodies. One small body is decoded in each turn of the event loop, so
 * that queries and alerts do not wait behind a burst. Large ones go one after another, in slices between the others.
 */
export class DecodingQueue {
  #lastTurn: Promise<void> = Promise.resolve()
  #lastLarge: Promise<unknown> = Promise.resolve()
  #largeWaiting = 0
  /** V8 answers many large allocations with full collections, so ordinary bodies are joined in these. */
  readonly #smallScratch = Buffer.allocUnsafeSlow(LIMITS.smallBodyBytes)
  readonly #largeScratch = Buffer.allocUnsafeSlow(4 * LIMITS.smallBodyBytes)

  /** Uses up the chunks: the request holds their list until it is answered, too long for a young collection. */
  async run<Result>(chunks: Buffer[], contentEncoding: string | undefined, decode: Decode<Result>): Promise<Result> {
    const name = contentEncoding?.trim().toLowerCase() || 'identity'
    if (name !== 'identity' && name !== 'gzip') throw new Refusal(415, 'Content-Encoding must be gzip, or absent.')
    this.#lastTurn = this.#lastTurn.then(() => setImmediate())
    await this.#lastTurn
    const body = this.#smallBody(chunks, name === 'gzip')
    if (!body) return this.#large(chunks, name === 'gzip', decode)
    chunks.length = 0
    const steps = decode(body)
    for (;;) {
      const step = steps.next()
      if (step.done) return step.value
    }
  }

  #smallBody(chunks: Buffer[], isGzip: boolean): Buffer | undefined {
    const body = joinIn(this.#smallScratch, chunks)
    if (!body || !isGzip) return body
    try {
      return gunzipSync(body, { chunkSize: chunkFor(body), maxOutputLength: LIMITS.smallBodyBytes })
    } catch (error) {
      if (isOverLimit(error)) return undefined
      throw gzipRefusal(error)
    }
  }

  #large<Result>(chunks: Buffer[], isGzip: boolean, decode: Decode<Result>): Promise<Result> {
    if (this.#largeWaiting >= LIMITS.largeBodiesWaiting) throw busy()
    this.#largeWaiting++
    const done = this.#lastLarge.then(async () => {
      this.#largeWaiting--
      let body = joinIn(this.#largeScratch, chunks) ?? Buffer.concat(chunks)
      chunks.length = 0
      if (isGzip) {
        body = await inflate(body, { ...INFLATING, maxOutputLength: LIMITS.bodyBytes }).catch((error) =>
          Promise.reject(gzipRefusal(error)),
        )
      }
      return inSlices(decode(body))
    })
    const next = (): Promise<void> => setImmediate()
    this.#lastLarge = done.then(next, next)
    return done
  }
}

async function inSlices<Result>(steps: Steps<Result>): Promise<Result> {
  for (let pauseAt = performance.now() + SLICE_MS; ; ) {
    const step = steps.next()
    if (step.done) return step.value
    if (performance.now() < pauseAt) continue
    await setImmediate()
    pauseAt = performance.now() + SLICE_MS
  }
}

/** Undefined if they do not fit. */
function joinIn(scratch: Buffer, chunks: Buffer[]): Buffer | undefined {
  if (chunks.reduce((size, chunk) => size + chunk.length, 0) > scratch.length) return undefined
  let size = 0
  for (const chunk of chunks) size += chunk.copy(scratch, size)
  return scratch.subarray(0, size)
}

/** gzip ends with its size. With a byte to spare for that, the output is made in one piece and is not copied. */
function chunkFor(gzip: Buffer): number {
  const stated = gzip.length < 4 ? 0 : gzip.readUInt32LE(gzip.length - 4)
  return Math.min(Math.max(stated, MIN_CHUNK_BYTES), LIMITS.smallBodyBytes) + 1
}

const isOverLimit = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE'

function gzipRefusal(error: unknown): Refusal {
  return isOverLimit(error) ? tooLarge() : new Refusal(400, `The body is not valid gzip: ${(error as Error).message}.`)
}
