import type { Attributes } from '@opentelemetry/api'
import { ATTR, BUCKET_MS, FOLDED_NAME } from '../attributes.ts'
import { newSpanId, newTraceId } from '../recorder/ids.ts'
import type { AttemptSpan } from '../recorder/state.ts'
import { bounded, MAX_NAME } from '../recorder/text.ts'
import type { Call } from '../recorder/types.ts'
import { warnOnce } from '../recorder/warn.ts'

/** Past this many, new names fold into one. Past twice as many, which takes hours without a collector, counts are lost. */
const MAX_NAMED_SUMMARIES = 25_000

/** With the operation and the bucket, these tell summaries apart. */
const KEY_ATTRIBUTES = [ATTR.dependency, ATTR.attempt, ATTR.outcome, ATTR.errorClass, ATTR.stopReason]

interface Summary {
  name: string
  bucket: number
  /** Of the first attempt in it. */
  startMs: number
  attributes: Attributes
  count: number
  lowestQuota: number
  quotaCapacity: number | undefined
}

const bucketOf = (startMs: number): number => Math.floor(startMs / BUCKET_MS)

/** Attempts that are counted, and have no span of their own. */
export class Summaries {
  private readonly byKey = new Map<string, Summary>()
  /** The latest summary of first-try successes, by operation and dependency, which spares the busiest path its key. */
  private readonly latest = new Map<string, Map<string | undefined, Summary>>()

  get size(): number {
    return this.byKey.size
  }

  addFirstTrySuccess(call: Call, startMs: number): void {
    const { operation, dependency } = call
    let summary = this.latest.get(operation)?.get(dependency)
    if (summary?.bucket !== bucketOf(startMs)) {
      summary = this.find(bounded(operation, MAX_NAME), startMs, {
        [ATTR.dependency]: dependency && bounded(dependency, MAX_NAME),
        [ATTR.attempt]: 1,
        [ATTR.outcome]: 'success',
        [ATTR.library]: call.library,
      })
      // Names that were cut or folded are not kept, so this is no larger than the summaries.
      if (summary?.name === operation && summary.attributes[ATTR.dependency] === dependency) {
        this.latest.set(operation, (this.latest.get(operation) ?? new Map()).set(dependency, summary))
      }
    }
    if (summary) count(summary, 1, call.quotaAvailable, call.quotaCapacity)
  }

  add({ name, startMs, attributes }: AttemptSpan): void {
    const summary = this.find(name, startMs, attributes)
    const numberAt = (key: string): number | undefined => attributes[key] as number | undefined
    if (summary) count(summary, numberAt(ATTR.count) ?? 1, numberAt(ATTR.quotaAvailable), numberAt(ATTR.quotaCapacity))
  }

  /** Removes them all, as spans. */
  take(): AttemptSpan[] {
    const spans = Array.from(this.byKey.values(), spanOf)
    this.byKey.clear()
    this.latest.clear()
    return spans
  }

  private find(name: string, startMs: number, source: Attributes): Summary | undefined {
    const bucket = bucketOf(startMs)
    const key = JSON.stringify([name, bucket, ...KEY_ATTRIBUTES.map((attribute) => source[attribute])])
    let summary = this.byKey.get(key)
    if (summary) return summary
    if (this.size >= MAX_NAMED_SUMMARIES && name !== FOLDED_NAME) {
      warnOnce('names', `Too many operations wait for export: further ones, like "${name}", count as ${FOLDED_NAME}.`)
      const attempt = Math.min(Number(source[ATTR.attempt]), 2)
      return this.find(FOLDED_NAME, startMs, { ...source, [ATTR.dependency]: FOLDED_NAME, [ATTR.attempt]: attempt })
    }
    if (this.size >= 2 * MAX_NAMED_SUMMARIES) {
      warnOnce('full', 'The collector has been away for too long. Attempts are not counted until it is back.')
      return undefined
    }
    const kept = [...KEY_ATTRIBUTES, ATTR.library].filter((attribute) => source[attribute] !== undefined)
    const attributes = Object.fromEntries(kept.map((attribute) => [attribute, source[attribute]]))
    summary = { name, bucket, startMs, attributes, count: 0, lowestQuota: Infinity, quotaCapacity: undefined }
    this.byKey.set(key, summary)
    return summary
  }
}

function count(summary: Summary, attempts: number, quota: number | undefined, capacity: number | undefined): void {
  summary.count += attempts
  if (quota === undefined || !(quota < summary.lowestQuota)) return
  summary.lowestQuota = quota
  summary.quotaCapacity = capacity
}

function spanOf({ name, startMs, attributes, count, lowestQuota, quotaCapacity }: Summary): AttemptSpan {
  attributes[ATTR.count] = count
  if (Number.isFinite(lowestQuota)) attributes[ATTR.quotaAvailable] = lowestQuota
  if (quotaCapacity !== undefined) attributes[ATTR.quotaCapacity] = quotaCapacity
  const errorText = attributes[ATTR.outcome] === 'success' ? undefined : ''
  return { name, traceId: newTraceId(), spanId: newSpanId(), startMs, durationMs: 0, attributes, errorText }
}
