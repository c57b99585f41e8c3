import type { Attributes } from '@opentelemetry/api'
import { ATTR } from '../attributes.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { bucketOf, keyOf, Summary } from './summary.ts'

/** Past this many, further summaries leave as they are. */
const MAX_TOTALS = 5000
/** Attempts that take longer than this many buckets start a new total. */
const KEPT_BUCKETS = 2

const isFoldedSuccess = ({ attributes }: AttemptSpan): boolean =>
  attributes[ATTR.count] !== undefined && attributes[ATTR.attempt] === 1 && attributes[ATTR.outcome] === 'success'

/**
 * Batches leave several times a second. So that the service stores one row for a series and bucket, and not one for each
 * batch, each summary of first-try successes leaves as a larger version of the one before it.
 */
export class RunningTotals {
  private readonly byKey = new Map<string, Summary>()
  private resource = ''
  private bucket = 0

  /** The spans to send in place of these. They must be sent with this resource. */
  extend(spans: AttemptSpan[], resource: Attributes): AttemptSpan[] {
    const summaries = spans.filter(isFoldedSuccess)
    if (summaries.length === 0) return spans
    this.forgetOld(bucketOf(Math.max(...summaries.map(({ startMs }) => startMs))), JSON.stringify(resource))
    const grown = new Set<Summary>()
    const others = spans.filter((span) => {
      const total = isFoldedSuccess(span) && this.totalFor(span)
      if (!total) return true
      total.add(span)
      grown.add(total)
      return false
    })
    return [...others, ...Array.from(grown, (total) => total.toSpan())]
  }

  private totalFor({ name, startMs, attributes }: AttemptSpan): Summary | undefined {
    const key = keyOf(name, startMs, attributes)
    if (!this.byKey.has(key) && this.byKey.size < MAX_TOTALS)
      this.byKey.set(key, new Summary(name, startMs, attributes))
    return this.byKey.get(key)
  }

  private forgetOld(newest: number, resource: string): void {
    // Under another service's name, a total would count again what was sent before.
    if (resource !== this.resource) this.byKey.clear()
    if (newest !== this.bucket) {
      for (const [key, { bucket }] of this.byKey) if (Math.abs(newest - bucket) > KEPT_BUCKETS) this.byKey.delete(key)
    }
    this.resource = resource
    this.bucket = newest
  }
}
