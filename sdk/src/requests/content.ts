import { createHash } from 'node:crypto'
import { crc32 } from 'node:zlib'

/** A longer body is not kept, so only headers can tell that its request is a retry. */
const MAX_BODY_BYTES = 1024 * 1024
const MAX_CHECKSUM_BYTES = 2048

/** A request's body, held by reference until its answer. Nothing of it is exported. */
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

  /** Cheap enough for healthy traffic: it covers the length, and both ends of a long body. */
  checksum(): number {
    const [first = '', last = ''] = [this.chunks?.[0], this.chunks?.at(-1)]
    const cut = (chunk: string | Uint8Array, from: number, to?: number): string | Uint8Array =>
      typeof chunk === 'string' ? chunk.slice(from, to) : chunk.subarray(from, to)
    if (first === last && first.length <= MAX_CHECKSUM_BYTES) return crc32(first, this.size)
    return crc32(cut(last, -MAX_CHECKSUM_BYTES / 2), crc32(cut(first, 0, MAX_CHECKSUM_BYTES / 2), this.size))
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
