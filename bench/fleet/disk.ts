import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { Durations } from '../../sdk/src/export/durations.ts'
import { TIERS } from '../../store/rollup/tiers.ts'
import { FOLDED_SUCCESSES } from '../../store/span-tables.ts'
import { raw, sql } from '../../store/sql.ts'
import { blockOf, openTestStore, type PartialAttempt, rollUp } from '../../store/test/open.ts'
import { OPERATIONS, SERIES_PER_SERVICE } from './history.ts'

const STORED_MS = 5 * MINUTE_MS

/** The bytes for a series and 10 seconds, by table, once summaries with random IDs are written and rolled up. */
export async function measureDisk(
  services: number,
  withDurations: boolean,
  random: () => number,
): Promise<Map<string, number>> {
  const store = await openTestStore()
  try {
    const from = floorTo(Date.now() - 25 * HOUR_MS, HOUR_MS)
    const series = Array.from({ length: services * SERIES_PER_SERVICE }, (_, index) => ({
      service: `service-${Math.floor(index / SERIES_PER_SERVICE)}`,
      dependency: `backend-${Math.floor(index / OPERATIONS) % 40}.internal`,
      operation: `GET /v1/resource-${index % OPERATIONS}/{id}`,
      usualCalls: 5 + random() * 35,
      usualMs: 2 * 30 ** random(),
    }))
    const normal = (): number => (random() + random() + random() - 1.5) * 2
    for (let bucket = from; bucket < from + STORED_MS; bucket += BUCKET_MS) {
      const summaries = series.map(({ usualCalls, usualMs, ...names }): PartialAttempt => {
        const folded = Math.max(1, Math.round(usualCalls + normal() * Math.sqrt(usualCalls)))
        const durations = new Durations()
        for (let call = 0; withDurations && call < folded; call++) durations.add(usualMs * Math.exp(normal() * 0.4))
        const time = bucket + random() * BUCKET_MS
        return { ...names, time, folded, foldedDurationsMs: durations.toString(), inferred: withDurations }
      })
      await store.writer.write([blockOf(summaries)])
    }
    await rollUp(store)

    const sizes = new Map<string, number>()
    for (const { table, ms } of [{ table: FOLDED_SUCCESSES, ms: BUCKET_MS }, ...TIERS]) {
      await store.upkeep.command(sql`OPTIMIZE TABLE ${raw(table)} FINAL`)
      const [{ bytes = 0 } = {}] = await store.upkeep.query<{ bytes: number }>(sql`
        SELECT sum(bytes_on_disk) AS bytes FROM system.parts WHERE database = currentDatabase() AND table = ${table} AND active`)
      // An hour's row or a day's stands for more time than was stored.
      sizes.set(table, bytes / series.length / (Math.max(STORED_MS, ms) / BUCKET_MS))
    }
    return sizes
  } finally {
    await store.close()
  }
}
