import type { IncomingMessage } from 'node:http'
import { setImmediate } from 'node:timers/promises'
import { gunzipSync } from 'node:zlib'
import { LIMITS } from './limits.ts'
import { busy, Refusal } from './refusal.ts'

const tooLarge = (): Refusal =>
  new Refusal(
    413,
    `The body is larger than ${LIMITS.bodyBytes / 2 ** 20} MiB after decompression; send smaller batches.`,
  )

/** Receives bodies within one budget of memory. */
export class BodyReader {
  #receiving = 0
  #lastTurn: Promise<void> = Promise.resolve()

  read(request: IncomingMessage): Promise<Buffer[]> {
    if (Number(request.headers['content-length']) > LIMITS.bodyBytes) return Promise.reject(tooLarge())
    const chunks: Buffer[] = []
    let size = 0
    return new Promise<Buffer[]>((resolve, reject) => {
      const take = (chunk: Buffer): void => {
        chunks.push(chunk)
        size += chunk.length
        this.#receiving += chunk.length
        const refusal =
          size > LIMITS.bodyBytes ? tooLarge() : this.#receiving > LIMITS.receivingBytes ? busy() : undefined
        if (!refusal) return
        // The stream keeps flowing, so that the sender finishes writing and can read the answer.
        request.off('data', take)
        chunks.length = 0
        reject(refusal)
      }
      request.on('data', take)
      request.once('end', () => resolve(chunks))
      request.once('close', () => request.complete || reject(new Refusal(400, 'The body was cut short.')))
    })
      .then((whole) => this.#nextTurn().then(() => whole))
      .finally(() => {
        this.#receiving -= size
      })
  }

  /** One body is decoded in each turn of the event loop, so that queries and alerts do not wait behind a burst. */
  #nextTurn(): Promise<void> {
    this.#lastTurn = this.#lastTurn.then(() => setImmediate())
    return this.#lastTurn
  }
}

/** V8 answers many large allocations with full collections, so ordinary bodies all use this one. */
const scratch = Buffer.allocUnsafeSlow(4 * 2 ** 20)

function joined(chunks: Buffer[]): Buffer {
  if (chunks.reduce((size, chunk) => size + chunk.length, 0) > scratch.length) return Buffer.concat(chunks)
  let size = 0
  for (const chunk of chunks) size += chunk.copy(scratch, size)
  return scratch.subarray(0, size)
}

/** Uses up the chunks for the body's bytes, which last only until the next call: decoding is synchronous. */
export function assemble(chunks: Buffer[], contentEncoding: string | undefined): Buffer {
  // The request holds this list until it is answered, and chunks kept so long would need full collections.
  const body = joined(chunks.splice(0))
  const name = contentEncoding?.trim().toLowerCase() || 'identity'
  if (name === 'identity') return body
  if (name !== 'gzip') throw new Refusal(415, 'Content-Encoding must be gzip, or absent.')
  try {
    return gunzipSync(body, { maxOutputLength: LIMITS.bodyBytes, chunkSize: 256 * 1024 })
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge()
    throw new Refusal(400, `The body is not valid gzip: ${(error as Error).message}.`)
  }
}
