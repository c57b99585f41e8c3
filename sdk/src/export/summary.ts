import type { Attributes } from '@opentelemetry/api'
import { ATTR, BUCKET_MS } from '../attributes.ts'
import { newSpanId, newTraceId } from '../recorder/ids.ts'
import type { AttemptSpan } from '../recorder/types.ts'
import { Durations } from './durations.ts'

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

export const bucketOf = (startMs: number): number => Math.floor(startMs / BUCKET_MS)

export function keyOf(name: string, startMs: number, attributes: Attributes): string {
  return JSON.stringify([name, bucketOf(startMs), ...KEY_ATTRIBUTES.map((attribute) => attributes[attribute])])
}

/** The counts of attempts that share a key. */
export class Summary {
  readonly name: string
  readonly bucket: number
  readonly attributes: Attributes
  /** Of the first attempt in it. */
  private readonly startMs: number
  private readonly traceId = newTraceId()
  private readonly spanId = newSpanId()
  private readonly durations = new Durations()
  private count = 0
  private waitedMs = 0
  private lowestQuota = Infinity
  private quotaCapacity: number | undefined

  constructor(name: string, startMs: number, source: Attributes) {
    const kept = KEY_ATTRIBUTES.filter((attribute) => source[attribute] !== undefined)
    this.name = name
    this.bucket = bucketOf(startMs)
    this.attributes = Object.fromEntries(kept.map((attribute) => [attribute, source[attribute]]))
    this.startMs = startMs
  }

  addFirstTry(durationMs: number, quota: number | undefined, capacity: number | undefined): void {
    this.count++
    this.durations.add(durationMs)
    this.noteQuota(quota, capacity)
  }

  /** Folds an attempt, or another summary. */
  add({ durationMs, attributes }: AttemptSpan): void {
    const numberAt = (key: string): number | undefined => attributes[key] as number | undefined
    const count = numberAt(ATTR.count)
    this.count += count ?? 1
    this.waitedMs += Number(numberAt(ATTR.waitedMs) ?? numberAt(ATTR.backoffMs)) || 0
    if (count === undefined) this.durations.add(durationMs)
    else this.durations.addAll(String(attributes[ATTR.durationsMs]))
    this.noteQuota(numberAt(ATTR.quotaAvailable), numberAt(ATTR.quotaCapacity))
  }

  /** As it stands now. Its identity stays the same as it grows. */
  toSpan(): AttemptSpan {
    const { name, traceId, spanId, startMs, waitedMs, lowestQuota, quotaCapacity } = this
    const attributes = { ...this.attributes }
    attributes[ATTR.count] = this.count
    attributes[ATTR.durationsMs] = this.durations.toString()
    if (waitedMs > 0) attributes[ATTR.waitedMs] = Math.round(waitedMs * 1000) / 1000
    if (Number.isFinite(lowestQuota)) attributes[ATTR.quotaAvailable] = lowestQuota
    if (quotaCapacity !== undefined) attributes[ATTR.quotaCapacity] = quotaCapacity
    const errorText = attributes[ATTR.outcome] === 'success' ? undefined : ''
    return { name, traceId, spanId, startMs, durationMs: 0, attributes, errorText }
  }

  private noteQuota(quota: number | undefined, capacity: number | undefined): void {
    if (quota === undefined || !(quota < this.lowestQuota)) return
    this.lowestQuota = quota
    this.quotaCapacity = capacity
  }
}
