import type { Attempt } from '../store/write/attempt.ts'
import { AttemptBatch } from '../store/write/batch.ts'
import { LIMITS } from './limits.ts'

/** Each commit costs an fsync, and on a server about 10 ms more, so company is worth a short wait. */
const MAX_WAIT_MS = 100
const FULL_BATCH = 32_768

interface Waiting {
  bytes: number
  resolve(): void
  reject(error: unknown): void
}

/** Writes concurrent requests as one block, and answers each only when that is on disk. */
export class Committer {
  readonly #write: (batch: AttemptBatch) => Promise<void>
  #queue: Waiting[] = []
  #batch = new AttemptBatch()
  /** Filled while the other is written. */
  #spare = new AttemptBatch()
  /** Queued or being written. */
  #heldAttempts = 0
  #heldBytes = 0
  /** How many senders were active during the last commit. A lone sender therefore never waits. */
  #expected = 1
  #writing = false
  #timer: NodeJS.Timeout | undefined

  constructor(write: (batch: AttemptBatch) => Promise<void>) {
    this.#write = write
  }

  get isFull(): boolean {
    return this.#heldAttempts >= LIMITS.waitingAttempts || this.#heldBytes >= LIMITS.waitingBytes
  }

  get waitingAttempts(): number {
    return this.#heldAttempts
  }

  commit(attempts: Attempt[], bytes: number): Promise<void> {
    this.#batch.add(attempts)
    this.#heldAttempts += attempts.length
    this.#heldBytes += bytes
    const stored = new Promise<void>((resolve, reject) => this.#queue.push({ bytes, resolve, reject }))
    this.#schedule()
    return stored
  }

  #schedule(): void {
    if (this.#writing || this.#queue.length === 0) return
    if (this.#queue.length >= this.#expected || this.#batch.size >= FULL_BATCH) void this.#flush()
    else this.#timer ??= setTimeout(() => void this.#flush(), MAX_WAIT_MS)
  }

  async #flush(): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#writing = true
    const [requests, batch] = [this.#queue, this.#batch]
    this.#queue = []
    this.#batch = this.#spare
    try {
      await this.#write(batch)
      for (const { resolve } of requests) resolve()
    } catch (error) {
      for (const { reject } of requests) reject(error)
    }
    this.#heldAttempts -= batch.size
    for (const { bytes } of requests) this.#heldBytes -= bytes
    // An unusually large batch gives its memory back.
    this.#spare = batch.size > FULL_BATCH ? new AttemptBatch() : batch.clear()
    this.#expected = requests.length + this.#queue.length
    this.#writing = false
    this.#schedule()
  }
}
