import type { Logger } from 'pino'
import { skewText } from '../model/sender-words.ts'
import type { Store } from '../store/index.ts'
import { ProcessReports } from './process-reports.ts'
import type { Sender } from './sender.ts'
import { type Arrival, SenderClocks } from './sender-clocks.ts'

/** All that a collector learns of its senders besides their spans. */
export class SenderNotes {
  readonly #store: Store
  readonly #reports: ProcessReports
  readonly #clocks: SenderClocks

  constructor(store: Store, log: Logger) {
    this.#store = store
    this.#reports = new ProcessReports(store.writes)
    this.#clocks = new SenderClocks(store.writes, (skewed) => log.warn(skewed, skewText(skewed)))
  }

  /** What is new is stored at once. What is only repeated waits for `save`. */
  async note(senders: readonly Sender[], arrival: Arrival): Promise<void> {
    let [newReport, newOffset] = [false, false]
    for (const sender of senders) {
      newReport = this.#reports.note(sender, arrival.at) || newReport
      newOffset = this.#clocks.note(sender, arrival) || newOffset
    }
    if (newReport) await this.#reports.save()
    if (newOffset) await this.#clocks.save(arrival.at)
  }

  async save(): Promise<void> {
    await Promise.all([
      this.#reports.save(),
      this.#clocks.save(Date.now()),
      this.#store.refusals.save(this.#store.writes),
    ])
  }
}
