import { ATTR } from '../attributes.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { warnOnce } from '../recorder/warn.ts'
import { type FoldedCall, Summaries, warnOfLoss } from './summaries.ts'

/** With this many spans waiting, first-try successes are folded: they are the least worth reading. */
const FOLD_SUCCESSES_FROM = 10_000
const FOLD_ALL_FROM = 30_000
/** Summaries that have become spans may take the backlog this far. */
const SEAL_UP_TO = 60_000
/** And spans that cannot be folded, this far. */
const MAX_SPANS = 150_000

const identityOf = ({ traceId, spanId, startMs }: AttemptSpan): string => traceId + spanId + startMs

/** The service keeps one version of a span. Were either version in a summary, the attempt would count twice. */
const isFoldable = (span: AttemptSpan): boolean => !span.provisional && !span.corrects

function warnOfFolding(): void {
  warnOnce(
    'folded',
    'Attempts come faster than the collector takes them, so some are folded into summaries. ' +
      'Counts stay exact; their sequences are not kept.',
  )
}

/** What waits for export, in bounded memory. Where it must shed, it gives up detail and keeps the counts. */
export class Backlog {
  /** Oldest first. A provisional span is filed under its identity, for its correction to find. */
  private readonly spans = new Map<string | AttemptSpan, AttemptSpan>()
  private readonly summaries = new Summaries()

  /** Spans that are ready to be taken. */
  get ready(): number {
    return this.spans.size
  }

  get isEmpty(): boolean {
    return this.spans.size === 0 && this.summaries.size === 0
  }

  get crowded(): boolean {
    if (this.spans.size < FOLD_SUCCESSES_FROM) return false
    warnOfFolding()
    return true
  }

  add(span: AttemptSpan): void {
    const key = isFoldable(span) ? span : identityOf(span)
    const replaces = span.corrects && this.spans.has(key)
    const added = replaces ? { ...span, corrects: false } : span
    if (this.spans.size >= FOLD_ALL_FROM && isFoldable(added)) {
      warnOfFolding()
      this.spans.delete(key)
      this.summaries.add(added)
    } else if (replaces || this.spans.size < MAX_SPANS) this.spans.set(key, added)
    else warnOfLoss()
  }

  addFirstTrySuccess(call: FoldedCall, startMs: number, durationMs: number): void {
    this.summaries.addFirstTrySuccess(call, startMs, durationMs)
  }

  /** Closes the summaries, which makes them ready. False if there is no room for that yet. */
  seal(): boolean {
    if (this.spans.size >= SEAL_UP_TO) return false
    this.closeSummaries()
    return true
  }

  /** Makes what waits as small as it can be, for when time is running out. */
  fold(): void {
    for (const [key, span] of this.spans) {
      if (!isFoldable(span)) continue
      if (span.attributes[ATTR.count] === undefined) warnOfFolding()
      this.spans.delete(key)
      this.summaries.add(span)
    }
    this.closeSummaries()
  }

  take(limit: number): AttemptSpan[] {
    const taken: AttemptSpan[] = []
    for (const [key, span] of this.spans) {
      if (taken.length >= limit) break
      taken.push(span)
      this.spans.delete(key)
    }
    return taken
  }

  private closeSummaries(): void {
    for (const summary of this.summaries.take()) this.spans.set(summary, summary)
  }
}
