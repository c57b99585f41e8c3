import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { groupBy } from '../model/lists.ts'
import type { Store } from '../store/index.ts'
import { readSkewedSenders, type SkewedSender } from '../store/read/senders.ts'
import { seriesCondition } from '../store/series.ts'
import { or, type Sql } from '../store/sql.ts'

/** Each costs a reading of its own. */
const MAX_OFFSETS = 20

function serviceKey({ environment, service }: { environment: string; service: string }): string {
  return JSON.stringify([environment, service])
}

/** The services whose figures lie at another time than ours, because their spans are stored as they were stamped. */
export class WrongClocks {
  readonly #byService: Map<string, SkewedSender>

  constructor(senders: readonly SkewedSender[]) {
    // Where other senders are on time, the figures of one that is behind are mixed with their old ones.
    const separable = senders.filter(({ wholeService, offsetMs }) => wholeService || offsetMs > 0)
    const rounded = separable.map((one) => ({ ...one, offsetMs: Math.round(one.offsetMs / BUCKET_MS) * BUCKET_MS }))
    const byOffset = groupBy(new Map(rounded.map((one) => [serviceKey(one), one])).values(), ({ offsetMs }) => offsetMs)
    const kept = [...byOffset.values()].slice(0, MAX_OFFSETS).flat()
    this.#byService = new Map(kept.map((one) => [serviceKey(one), one]))
  }

  static async read(store: Store, now: number): Promise<WrongClocks> {
    return new WrongClocks(await readSkewedSenders(store.reads, now))
  }

  of(series: { environment: string; service: string }): SkewedSender | undefined {
    return this.#byService.size === 0 ? undefined : this.#byService.get(serviceKey(series))
  }

  /** Each offset, with a condition for the series that have it. */
  get offsets(): { offsetMs: number; where: Sql }[] {
    return [...groupBy(this.#byService.values(), ({ offsetMs }) => offsetMs)].map(([offsetMs, senders]) => ({
      offsetMs,
      where: or(senders.map(({ environment, service }) => seriesCondition({ environment, service }))),
    }))
  }
}
