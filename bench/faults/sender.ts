import { setTimeout as sleep } from 'node:timers/promises'
import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { floorTo } from '../../model/time.ts'
import type { Attempt } from '../../store/write/attempt.ts'
import { encodeJson } from '../load/encode.ts'
import { live, traffic, USUAL } from '../load/traffic.ts'

const EVERY_MS = 250
const PATIENCE_MS = 120_000

/** An exporter that sends each batch until all of it is acknowledged, and remembers what was. */
export class Sender {
  /** Spans, by the start of their 10-second bucket. */
  readonly acknowledged = new Map<number, number>()
  readonly #url: () => string
  readonly #spansASecond: number
  #requests = 0
  #running: Promise<void> = Promise.resolve()
  #state: 'sending' | 'finishing' | 'abandoned' = 'sending'

  constructor(url: () => string, spansASecond: number) {
    this.#url = url
    this.#spansASecond = spansASecond
  }

  start(): void {
    this.#running = (async () => {
      for (let seed = 1; this.#state === 'sending'; seed++) {
        const shape = { ...USUAL, series: 40, seed, spans: (this.#spansASecond * EVERY_MS) / 1000, timeAt: live }
        await Promise.all([sleep(EVERY_MS), ...[...traffic(shape)].map((batch) => this.#deliver(batch))])
      }
    })()
    // Its failure is met by whoever waits next.
    this.#running.catch(() => {})
  }

  async untilMoreAcknowledged(): Promise<void> {
    for (const before = this.#requests; this.#requests === before; ) await Promise.race([this.#running, sleep(50)])
  }

  finish(): Promise<void> {
    this.#state = 'finishing'
    return this.#running
  }

  abandon(): void {
    this.#state = 'abandoned'
  }

  async #deliver(batch: Attempt[]): Promise<void> {
    const { contentType, bytes } = encodeJson(batch)
    const request = { method: 'POST', headers: { 'content-type': contentType }, body: bytes }
    for (const giveUpAt = performance.now() + PATIENCE_MS; this.#state !== 'abandoned'; await sleep(100)) {
      const answer = await fetch(`${this.#url()}/v1/traces`, { ...request, signal: AbortSignal.timeout(3000) })
        .then((response) => response.text())
        .catch(String)
      if (answer === '{}') break
      if (performance.now() > giveUpAt) throw new Error(`A batch was never acknowledged. The last answer: ${answer}`)
    }
    this.#requests++
    for (const { startUs } of batch) {
      const bucket = floorTo(startUs / 1000, BUCKET_MS)
      this.acknowledged.set(bucket, (this.acknowledged.get(bucket) ?? 0) + 1)
    }
  }
}
