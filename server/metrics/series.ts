import { Counter, Gauge, type Registry } from 'prom-client'
import { seriesFilterOf } from '../../model/params.ts'
import { SERIES_KEYS } from '../../model/series.ts'
import { floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import type { FiguresRow } from '../../store/read/figures.ts'
import { cached } from '../../store/repeat.ts'

type Sample = [value: number, extraLabels?: Record<string, string>]

const split = (label: string, counts: Record<string, number>): Sample[] =>
  Object.entries(counts).map(([name, count]) => [count, { [label]: name }])

const COUNTERS: { name: string; help: string; label?: string; samples(row: FiguresRow): Sample[] }[] = [
  { name: 'attempts', help: 'All attempts.', samples: (row) => [[row.attempts]] },
  { name: 'calls', help: 'Attempts numbered 1.', samples: (row) => [[row.calls]] },
  { name: 'retries', help: 'Attempts numbered above 1.', samples: (row) => [[row.retries]] },
  { name: 'successes', help: 'Attempts that succeeded.', samples: (row) => [[row.successes]] },
  { name: 'recovered', help: 'Successes numbered above 1.', samples: (row) => [[row.recovered]] },
  { name: 'failed', help: 'Calls that gave up.', samples: (row) => [[row.failed]] },
  {
    name: 'stops',
    help: 'Calls that gave up, by stop reason.',
    label: 'reason',
    samples: (row) => split('reason', row.stopReasons),
  },
  {
    name: 'errors',
    help: 'Failed attempts, by error class.',
    label: 'class',
    samples: (row) => split('class', row.errorClasses),
  },
  { name: 'backoff_seconds', help: 'Time spent waiting between attempts.', samples: (row) => [[row.waitedMs / 1000]] },
]

/** The retry figures of each series, read from the exact rollups at each scrape. */
export function registerSeriesMetrics(registry: Registry, store: Store): void {
  const registers = [registry]
  const countedFrom = floorTo(Date.now(), HOUR_MS)
  // A scrape must still bring the service's own health while the database is away.
  const rowsSince = (from: () => number): (() => Promise<FiguresRow[]>) =>
    cached(
      () =>
        store.figures({ from: from(), to: Date.now() + HOUR_MS, groupBy: SERIES_KEYS }).then(
          ({ rows }) => rows,
          () => [],
        ),
      1000,
    )
  const totals = rowsSince(() => countedFrom)
  const recent = rowsSince(() => Date.now() - MINUTE_MS)

  for (const { name, help, label, samples } of COUNTERS) {
    new Counter({
      name: `retrylens_${name}_total`,
      help,
      labelNames: label ? [...SERIES_KEYS, label] : SERIES_KEYS,
      registers,
      async collect() {
        const rows = await totals()
        this.reset()
        for (const row of rows)
          for (const [value, labels] of samples(row)) this.inc({ ...seriesFilterOf(row), ...labels }, value)
      },
    })
  }
  new Gauge({
    name: 'retrylens_quota_level_ratio',
    help: 'The lowest share of the retry quota that was left in the last minute.',
    labelNames: SERIES_KEYS,
    registers,
    async collect() {
      const rows = await recent()
      this.reset()
      for (const row of rows) if (row.quotaLevel !== null) this.set(seriesFilterOf(row), row.quotaLevel)
    },
  })
}
