import { Readable } from 'node:stream'
import type { Registry } from 'prom-client'
import { readCounters, updateCounters } from '../../store/counters.ts'
import type { Store } from '../../store/index.ts'
import { cached } from '../../store/repeat.ts'
import { seriesText } from './series.ts'

/** Answers /metrics with the process's own figures and, given a store, those of each series. */
export function scraper(
  registry: Registry,
  store: Store | undefined,
  onError: (error: unknown) => void,
): () => Promise<Response> {
  const counters =
    store &&
    cached(async () => {
      // On a full disk the counters stand still, as the rollups do.
      await updateCounters(store).catch(onError)
      return readCounters(store)
    }, 1000)

  return async () => {
    // A scrape must still bring the service's own health while the database is away.
    const [own, series] = await Promise.all([registry.metrics(), counters?.().catch(onError)])
    async function* text(): AsyncGenerator<string> {
      yield own
      if (series) yield* seriesText(series)
    }
    const body = Readable.toWeb(Readable.from(text(), { objectMode: false })) as ReadableStream
    return new Response(body, { headers: { 'content-type': registry.contentType } })
  }
}
