const MAX_COUNTED = 64
const MAX_REPORTED = 16
const MAX_LENGTH = 260
const HOST = /^(?:[a-z\d_](?:[a-z\d_.-]*[a-z\d])?|\[[\da-f:.]+\])(?::\d{1,5})?$/

/** The hosts under which this process is reached. The header is a stranger's text, so only the commonest are kept. */
export class ServedHosts {
  private readonly counts = new Map<string, { requests: number }>()

  note(header: string | undefined): void {
    if (!header || header.length > MAX_LENGTH) return
    const known = this.counts.get(header)
    if (known) known.requests++
    else this.add(header.toLowerCase().replace(/\.?(:80|:443)?$/, ''))
  }

  /** In alphabetical order, so that the same hosts make the same text. */
  commonest(): string[] {
    const byRequests = [...this.counts].sort(([, a], [, b]) => b.requests - a.requests)
    return byRequests
      .slice(0, MAX_REPORTED)
      .map(([host]) => host)
      .sort()
  }

  private add(host: string): void {
    const known = this.counts.get(host)
    if (known) known.requests++
    else if (!HOST.test(host)) return
    else if (this.counts.size < MAX_COUNTED) this.counts.set(host, { requests: 1 })
    // Misra and Gries's count: a flood of names that come once cannot push out one that keeps coming.
    else for (const [each, count] of this.counts) if (--count.requests === 0) this.counts.delete(each)
  }
}
