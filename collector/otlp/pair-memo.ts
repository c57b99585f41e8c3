import type { Value } from './span.ts'

const BUCKETS = 1 << 9
/** The end of a pair, where its value is, chooses its bucket. */
const HASHED_BYTES = 12

/** An attribute as it was read, and where its bytes are. */
export interface Pair {
  start: number
  end: number
  /** -1 for a key that we do not use. */
  slot: number
  value: Value
}

/** Compares eight bytes as a double. Zero has two forms and NaN equals nothing, so both count as different. */
function isSame(view: DataView, here: number, there: number): boolean {
  const bytes = view.getFloat64(here, true)
  return bytes === view.getFloat64(there, true) && bytes !== 0
}

/** Most of a request's attributes repeat byte for byte, and comparing one costs less than reading it. */
export class PairMemo {
  readonly #view: DataView
  readonly #pairs: (Pair | undefined)[] = new Array(BUCKETS)

  constructor(view: DataView) {
    this.#view = view
  }

  find(start: number, end: number): Pair | undefined {
    if (end - start < HASHED_BYTES) return undefined
    const known = this.#pairs[this.#bucketOf(start, end)]
    if (known === undefined || known.end - known.start !== end - start) return undefined
    const view = this.#view
    const offset = known.start - start
    for (let at = start; at < end - 8; at += 8) if (!isSame(view, at, at + offset)) return undefined
    return isSame(view, end - 8, known.end - 8) ? known : undefined
  }

  keep(pair: Pair): void {
    if (pair.end - pair.start >= HASHED_BYTES) this.#pairs[this.#bucketOf(pair.start, pair.end)] = pair
  }

  #bucketOf(start: number, end: number): number {
    const view = this.#view
    const mixed =
      view.getInt32(end - 4, true) ^ (view.getInt32(end - 8, true) << 3) ^ (view.getInt32(end - 12, true) >> 2)
    return Math.imul(mixed + end - start, 0x9e3779b1) >>> 23
  }
}
