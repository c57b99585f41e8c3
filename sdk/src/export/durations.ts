/** Each bin is this much wider than the last. The service's percentiles use the same bins, so nothing more is lost. */
const GROWTH = 1.04
const BINS_PER_LOG = 1 / Math.log(GROWTH)

const middles: number[] = []
const middleOf = (bin: number): number => (middles[bin] ??= Number(((GROWTH ** bin - 1) / 1000).toPrecision(3)))

/** The durations of a summary's attempts. */
export class Durations {
  private readonly counts = new Map<number, number>()

  add(durationMs: number, count = 1): void {
    const bin = durationMs > 0 ? Math.round(Math.log(durationMs * 1000 + 1) * BINS_PER_LOG) : 0
    this.counts.set(bin, (this.counts.get(bin) ?? 0) + count)
  }

  /** Adds what `toString` wrote. */
  addAll(pairs: string): void {
    for (const [, durationMs, count] of pairs.matchAll(/([\d.e+]+):(\d+)/g)) this.add(Number(durationMs), Number(count))
  }

  toString(): string {
    // In order, they take less of the service's disk.
    const bins = [...this.counts.keys()].sort((a, b) => a - b)
    return bins.map((bin) => `${middleOf(bin)}:${this.counts.get(bin)}`).join()
  }
}
