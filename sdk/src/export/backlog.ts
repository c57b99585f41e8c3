import type { AttemptSpan } from '../recorder/state.ts'
import type { Call } from '../recorder/types.ts'
import { warnOnce } from '../recorder/warn.ts'
import { Summaries } from './summaries.ts'

/** With this many spans waiting, first-try successes are folded: they are the least worth reading. */
const FOLD_SUCCESSES_FROM = 10_000
const FOLD_ALL_FROM = 30_000
/** Summaries that have become spans may take the backlog this far. */
const MAX_SPANS = 60_000

/** What waits for export, in bounded memory. Where it must shed, it gives up detail and keeps the counts. */
export class Backlog {
  private readonly spans: AttemptSpan[] = []
  private readonly summaries = new Summaries()

  /** Spans that are ready to be taken. */
  get ready(): number {
    return this.spans.length
  }

  get isEmpty(): boolean {
    return this.spans.length === 0 && this.summaries.size === 0
  }

  get crowded(): boolean {
    if (this.spans.length < FOLD_SUCCESSES_FROM) return false
    warnOnce(
      'folded',
      'Attempts come faster than the collector takes them, so some are folded into summaries. ' +
        'Counts stay exact; their sequences are not kept.',
    )
    return true
  }

  add(span: AttemptSpan): void {
    if (this.crowded && this.spans.length >= FOLD_ALL_FROM) this.summaries.add(span)
    else this.spans.push(span)
  }

  addFirstTrySuccess(call: Call, startMs: number): void {
    this.summaries.addFirstTrySuccess(call, startMs)
  }

  /** Closes the summaries, which makes them ready. False if there is no room for that yet. */
  seal(): boolean {
    if (this.spans.length >= MAX_SPANS) return false
    for (const summary of this.summaries.take()) this.spans.push(summary)
    return true
  }

  take(limit: number): AttemptSpan[] {
    return this.spans.splice(0, limit)
  }
}
