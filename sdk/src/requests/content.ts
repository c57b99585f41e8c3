import { createHash } from 'node:crypto'

/** A longer body is not kept, so only headers can tell that its request is a retry. */
const MAX_BODY_BYTES = 1024 * 1024

/** A request's body, held by reference until its answer. It is hashed only around a failure, and never exported. */
export class Content {
  /** All of it has been seen. */
  complete = false
  private chunks: (string | Uint8Array)[] | undefined = []
  private size = 0

  static of(body: unknown): Content {
    const content = new Content()
    content.add(body instanceof URLSearchParams ? body.toString() : body)
    content.complete = true
    return content
  }

  get isReadable(): boolean {
    return this.chunks !== undefined
  }

  add(chunk: unknown): void {
    if (chunk == null || typeof chunk === 'function') return
    if (typeof chunk === 'string' || chunk instanceof Uint8Array) {
      this.size += chunk.length
      if (this.size <= MAX_BODY_BYTES) return void this.chunks?.push(chunk)
    }
    this.chunks = undefined
  }

  /** Undefined if the body is not known in full. A form's boundary is new each time, so it is left out. */
  digest(boundary: string | undefined): string | undefined {
    if (!this.complete || !this.chunks) return undefined
    const bytes = Buffer.concat(this.chunks.map((chunk) => (typeof chunk === 'string' ? Buffer.from(chunk) : chunk)))
    const hash = createHash('sha256')
    return (boundary ? hash.update(bytes.toString('latin1').replaceAll(boundary, '')) : hash.update(bytes)).digest(
      'base64',
    )
  }
}
