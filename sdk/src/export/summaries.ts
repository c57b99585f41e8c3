import type { Attributes } from '@opentelemetry/api'
import { ATTR, FOLDED_NAME } from '../attributes.ts'
import { bounded, MAX_NAME } from '../recorder/text.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { warnOnce } from '../recorder/warn.ts'
import { scrubName } from '../scrub/index.ts'
import { bucketOf, keyOf, Summary } from './summary.ts'

/** Past this many, new names fold into one. Past twice as many, which takes hours without a collector, counts are lost. */
const MAX_NAMED_SUMMARIES = 25_000

/** What a summary keeps of a call that succeeded at its first try. */
export interface FoldedCall {
  operation: string
  dependency?: string | undefined
  library?: string | undefined
  libraryVersion?: string | undefined
  inferred?: boolean | undefined
  quotaAvailable?: number | undefined
  quotaCapacity?: number | undefined
}

/** Attempts that are counted, and have no span of their own. */
export class Summaries {
  private readonly byKey = new Map<string, Summary>()
  /** The latest summary of first-try successes, by operation and dependency, which spares the busiest path its key. */
  private readonly latest = new Map<string, Map<string | undefined, Summary>>()

  get size(): number {
    return this.byKey.size
  }

  addFirstTrySuccess(call: FoldedCall, startMs: number, durationMs: number): void {
    const { operation, dependency } = call
    let summary = this.latest.get(operation)?.get(dependency)
    if (summary?.bucket !== bucketOf(startMs) || !hasSameSource(summary.attributes, call)) {
      summary = this.find(scrubName(String(operation)), startMs, {
        [ATTR.dependency]: dependency && scrubName(String(dependency)),
        [ATTR.attempt]: 1,
        [ATTR.outcome]: 'success',
        [ATTR.inferred]: call.inferred || undefined,
        [ATTR.library]: call.library && bounded(call.library, MAX_NAME),
        [ATTR.libraryVersion]: call.libraryVersion,
      })
      // Names that were cut or folded are not kept, so this is no larger than the summaries.
      if (summary?.name === operation && summary.attributes[ATTR.dependency] === dependency) {
        this.latest.set(operation, (this.latest.get(operation) ?? new Map()).set(dependency, summary))
      }
    }
    summary?.addFirstTry(durationMs, call.quotaAvailable, call.quotaCapacity)
  }

  /** Folds an attempt, or an earlier summary. */
  add(span: AttemptSpan): void {
    this.find(span.name, span.startMs, span.attributes)?.add(span)
  }

  /** Removes them all, as spans. */
  take(): AttemptSpan[] {
    const spans = Array.from(this.byKey.values(), (summary) => summary.toSpan())
    this.byKey.clear()
    this.latest.clear()
    return spans
  }

  private find(name: string, startMs: number, source: Attributes): Summary | undefined {
    const key = keyOf(name, startMs, source)
    let summary = this.byKey.get(key)
    if (summary) return summary
    if (this.size >= MAX_NAMED_SUMMARIES && name !== FOLDED_NAME) {
      warnOnce('names', `Too many operations wait for export: further ones, like "${name}", count as ${FOLDED_NAME}.`)
      const attempt = Math.min(Number(source[ATTR.attempt]), 2)
      return this.find(FOLDED_NAME, startMs, { ...source, [ATTR.dependency]: FOLDED_NAME, [ATTR.attempt]: attempt })
    }
    if (this.size >= 2 * MAX_NAMED_SUMMARIES) {
      warnOfLoss()
      return undefined
    }
    summary = new Summary(name, startMs, source)
    this.byKey.set(key, summary)
    return summary
  }
}

export function warnOfLoss(): void {
  warnOnce('full', 'The collector has been away for too long. Attempts are not counted until it is back.')
}

const hasSameSource = (attributes: Attributes, call: FoldedCall): boolean =>
  attributes[ATTR.library] === call.library &&
  attributes[ATTR.libraryVersion] === call.libraryVersion &&
  !attributes[ATTR.inferred] === !call.inferred
