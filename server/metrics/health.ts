import { Gauge, type Registry } from 'prom-client'
import type { Store } from '../../store/index.ts'
import { readRollupLag } from '../../store/rollup/builder.ts'
import { sql } from '../../store/sql.ts'

/** The health of the store and the process. A reading that cannot be had is NaN. */
export function registerHealthMetrics(registry: Registry, store: Store): void {
  const gauge = (name: string, help: string, read: () => Promise<number | null>): Gauge =>
    new Gauge({
      name: `retrylens_${name}`,
      help,
      registers: [registry],
      async collect() {
        this.set((await read().catch(() => null)) ?? Number.NaN)
      },
    })

  gauge('store_up', 'Whether the database answers.', () =>
    store.reads.query(sql`SELECT 1`).then(
      () => 1,
      () => 0,
    ),
  )
  gauge('rollup_lag_seconds', 'How long stored attempts have waited to appear in rates.', () =>
    readRollupLag(store.reads),
  )
  gauge('disk_used_bytes', 'Size of all stored data.', async () => (await store.diskUse()).usedBytes)
  gauge('disk_free_bytes', "Free space on the database's fullest disk.", async () => (await store.diskUse()).freeBytes)
  gauge(
    'disk_daily_growth_bytes',
    'What a day adds at the pace of the last 24 hours.',
    async () => (await store.diskUse()).growthBytesPerDay,
  )
  gauge(
    'store_parts',
    'Active ClickHouse parts. A steady rise means that merges are falling behind.',
    async () => (await store.diskUse()).parts,
  )
  gauge(
    'clock_gap_seconds',
    'How far the clock is ahead of the time that Retrylens has seen pass.',
    async () => store.clock.gapMs / 1000,
  )
  gauge(
    'clock_warnings',
    'Warnings about the clock. The log and the status page have their text.',
    async () => store.clock.warnings().length,
  )
  gauge('resident_memory_bytes', 'Memory of this process, the embedded engine included.', async () =>
    process.memoryUsage.rss(),
  )
}
