import type { Attributes } from '@opentelemetry/api'
import { ATTR, BUCKET_MS, FOLDED_NAME } from '../attributes.ts'
import { newSpanId, newTraceId } from '../recorder/ids.ts'
import { bounded, MAX_NAME } from '../recorder/text.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { warnOnce } from '../recorder/warn.ts'
import { scrubName } from '../scrub/index.ts'
import { Durations } from './durations.ts'

/** Past this many, new names fold into one. Past twice as many, which takes hours without a collector, counts are lost. */
const MAX_NAMED_SUMMARIES = 25_000

/** With the operation and the bucket, these tell summaries apart. */
const KEY_ATTRIBUTES = [
  ATTR.dependency,
  ATTR.attempt,
  ATTR.outcome,
  ATTR.errorClass,
  ATTR.stopReason,
  ATTR.inferred,
  ATTR.library,
  ATTR.libraryVersion,
]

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

interface Summary {
  name: string
  bucket: number
  /** Of the first attempt in it. */
  startMs: number
  attributes: Attributes
  count: number
  waitedMs: number
  durations: Durations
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
    if (!summary) return
    summary.count++
    summary.durations.add(durationMs)
    noteQuota(summary, call.quotaAvailable, call.quotaCapacity)
  }

  /** Folds an attempt, or an earlier summary. */
  add({ name, startMs, durationMs, attributes }: AttemptSpan): void {
    const summary = this.find(name, startMs, attributes)
    if (!summary) return
    const numberAt = (key: string): number | undefined => attributes[key] as number | undefined
    const count = numberAt(ATTR.count)
    summary.count += count ?? 1
    summary.waitedMs += Number(numberAt(ATTR.waitedMs) ?? numberAt(ATTR.backoffMs)) || 0
    if (count === undefined) summary.durations.add(durationMs)
    else summary.durations.addAll(String(attributes[ATTR.durationsMs]))
    noteQuota(summary, numberAt(ATTR.quotaAvailable), numberAt(ATTR.quotaCapacity))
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
      warnOfLoss()
      return undefined
    }
    const kept = KEY_ATTRIBUTES.filter((attribute) => source[attribute] !== undefined)
    const attributes = Object.fromEntries(kept.map((attribute) => [attribute, source[attribute]]))
    summary = {
      name,
      bucket,
      startMs,
      attributes,
      count: 0,
      waitedMs: 0,
      durations: new Durations(),
      lowestQuota: Infinity,
      quotaCapacity: undefined,
    }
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

function noteQuota(summary: Summary, quota: number | undefined, capacity: number | undefined): void {
  if (quota === undefined || !(quota < summary.lowestQuota)) return
  summary.lowestQuota = quota
  summary.quotaCapacity = capacity
}

function spanOf(summary: Summary): AttemptSpan {
  const { name, startMs, attributes, waitedMs, lowestQuota, quotaCapacity } = summary
  attributes[ATTR.count] = summary.count
  attributes[ATTR.durationsMs] = summary.durations.toString()
  if (waitedMs > 0) attributes[ATTR.waitedMs] = Math.round(waitedMs * 1000) / 1000
  if (Number.isFinite(lowestQuota)) attributes[ATTR.quotaAvailable] = lowestQuota
  if (quotaCapacity !== undefined) attributes[ATTR.quotaCapacity] = quotaCapacity
  const errorText = attributes[ATTR.outcome] === 'success' ? undefined : ''
  return { name, traceId: newTraceId(), spanId: newSpanId(), startMs, durationMs: 0, attributes, errorText }
}
