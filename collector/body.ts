import type { IncomingMessage } from 'node:http'
import { LIMITS } from './limits.ts'
import { busy, Refusal, tooLarge } from './refusal.ts'

/** What a chunk takes besides its bytes. Without it, a body sent a byte at a time would look small. */
const CHUNK_OVERHEAD = 256

interface Upload {
  held: number
  began: number
  refuse(refusal: Refusal): void
}

/** Receives bodies within one budget of memory. */
export class BodyReader {
  #held = 0
  readonly #unfinished = new Set<Upload>()

  /** The body counts against the budget until `use` is done with it. */
  async read<Result>(request: IncomingMessage, use: (chunks: Buffer[]) => Promise<Result>): Promise<Result> {
    if (Number(request.headers['content-length']) > LIMITS.bodyBytes) throw tooLarge()
    const upload: Upload = { held: 0, began: performance.now(), refuse: () => {} }
    try {
      return await use(await this.#receive(request, upload))
    } finally {
      this.#release(upload)
    }
  }

  #receive(request: IncomingMessage, upload: Upload): Promise<Buffer[]> {
    const chunks: Buffer[] = []
    let size = 0
    this.#unfinished.add(upload)
    return new Promise((resolve, reject) => {
      const take = (chunk: Buffer): void => {
        chunks.push(chunk)
        size += chunk.length
        upload.held += chunk.length + CHUNK_OVERHEAD
        this.#held += chunk.length + CHUNK_OVERHEAD
        if (size > LIMITS.bodyBytes) upload.refuse(tooLarge())
        else this.#makeRoom()
      }
      upload.refuse = (refusal) => {
        // The stream keeps flowing, so that the sender finishes writing and can read the answer.
        request.off('data', take)
        chunks.length = 0
        this.#release(upload)
        reject(refusal)
      }
      request.on('data', take)
      request.once('end', () => {
        this.#unfinished.delete(upload)
        resolve(chunks)
      })
      request.once('close', () => request.complete || upload.refuse(new Refusal(400, 'The body was cut short.')))
    })
  }

  /** The upload that has held the most for the longest gives way, so that one which stalls holds up nobody. */
  #makeRoom(): void {
    while (this.#held > LIMITS.receivingBytes && this.#unfinished.size > 0) {
      const now = performance.now()
      const cost = ({ held, began }: Upload): number => held * (now - began)
      ;[...this.#unfinished].reduce((worst, upload) => (cost(upload) > cost(worst) ? upload : worst)).refuse(busy())
    }
  }

  #release(upload: Upload): void {
    this.#unfinished.delete(upload)
    this.#held -= upload.held
    upload.held = 0
  }
}
