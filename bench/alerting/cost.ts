import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pino } from 'pino'
import { Registry } from 'prom-client'
import { Alerting } from '../../alerting/alerting.ts'
import { toRule } from '../../alerting/rules.ts'
import { backtest } from '../../analytics/backtest/backtest.ts'
import { listIncidents, readIncident, readTimeline } from '../../analytics/incidents/read.ts'
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { ConfigHolder } from '../../server/config/holder.ts'
import { openStore, type Store } from '../../store/index.ts'
import { rebuildShortcuts } from '../../store/rollup/rebuild.ts'
import { advanceShortcuts } from '../../store/rollup/shortcuts.ts'
import { HOURS, MINUTES, TEN_SECONDS } from '../../store/rollup/tiers.ts'
import { raw, sql } from '../../store/sql.ts'

export interface Cost {
  'CPU ms': number
  'wall ms': number
}

async function cost(runs: number, work: (run: number) => Promise<unknown>): Promise<Cost> {
  const [cpu, started] = [process.cpuUsage(), performance.now()]
  for (let run = 0; run < runs; run++) await work(run)
  const { user, system } = process.cpuUsage(cpu)
  return {
    'CPU ms': Math.round((user + system) / 1000 / runs),
    'wall ms': Math.round((performance.now() - started) / runs),
  }
}

interface Load {
  environment: string
  series: number
  from: number
  to: number
  /** Of 100 attempts, this many fail and are retried, and up to two more. */
  flaky: number
  /** From this time on, a tenth of the dependencies fail every attempt. */
  outageFrom: number
}

/** Rollups in which every series is busy and flaky in every bucket. */
async function fill(store: Store, { environment, series, from, to, flaky, outageFrom }: Load): Promise<void> {
  for (const tier of [TEN_SECONDS, MINUTES, HOURS]) {
    const [table, seconds] = [tier.table, tier.ms / 1000]
    const start = floorTo(from / 1000, seconds)
    const buckets = Array.from(
      { length: Math.ceil((to / 1000 - start) / seconds) },
      (_, at) => start * 1000 + at * tier.ms,
    )
    await store.upkeep.command(sql`
      INSERT INTO ${raw(table)} (bucket, environment, service, dependency, operation, version, attempts, calls, successes,
        errors, class_transient, quota_level)
      WITH number % ${series} AS index, ${start} + intDiv(number, ${series}) * ${seconds} AS time,
        time * 1000 >= ${outageFrom} AND index % 50 < 5 AS down, if(down, 30, 10) * ${seconds} AS tries,
        if(down, tries, (${flaky} + cityHash64(number) % 3) * ${seconds / 10}) AS failures
      SELECT time, ${environment}, concat('service-', toString(intDiv(index, 50))), concat('backend-', toString(index % 50)),
        'call', 1, tries, if(down, tries / 3, tries - failures), tries - failures, failures, failures, 0.97
      FROM numbers(${series * buckets.length})`)
    await store.upkeep.command(sql`OPTIMIZE TABLE ${raw(table)} FINAL`)
    await rebuildShortcuts(store.upkeep, tier, buckets)
  }
  while (!(await advanceShortcuts(store.upkeep)));
}

/** The live evaluator and the heaviest requests, on the real embedded engine. */
export async function measureCosts(series: number, dayMs = DAY_MS): Promise<Record<string, Cost>> {
  const dataDir = await mkdtemp(join(tmpdir(), 'retrylens-bench-'))
  // For making up a day of rollups at once. The limits of each query stay.
  const store = await openStore({ dataDir, engineMemoryBytes: 4 * 2 ** 30 })
  try {
    const config = new ConfigHolder()
    const alerting = new Alerting({
      store,
      config,
      registry: new Registry(),
      log: pino({ level: 'silent' }),
      ownUrl: () => '',
    })
    const evaluate = async (now: number): Promise<void> => {
      await alerting.evaluate(now)
      const { lastError } = await alerting.health()
      if (lastError) throw new Error(lastError)
    }
    const now = floorTo(Date.now(), MINUTE_MS)
    const outageFrom = now - 2 * MINUTE_MS
    const until = (to: number): Pick<Load, 'series' | 'from' | 'to'> => ({ series, from: to - 20 * MINUTE_MS, to })
    const minuteFrom = (start: number): Promise<Cost> => cost(12, (run) => evaluate(start + (run + 1) * 5000))

    const earlier = now - 3 * HOUR_MS
    await fill(store, { environment: 'flaky', ...until(earlier), flaky: 12, outageFrom: earlier })
    await evaluate(earlier - MINUTE_MS)
    const allRead = await minuteFrom(earlier - MINUTE_MS)
    await fill(store, { environment: 'wide', ...until(now), flaky: 1, outageFrom })
    await evaluate(outageFrom - MINUTE_MS)
    const costs: Record<string, Cost> = {
      [`an evaluation of ${series} series`]: await minuteFrom(outageFrom - MINUTE_MS),
      'the same, with all too flaky to skip': allRead,
      'the same, with a tenth of them down': await minuteFrom(outageFrom + 10_000),
    }
    const { incidents } = await listIncidents(store, { from: 0, to: now, filter: {}, limit: 1 }, config.current)
    costs[`an open incident of ${series / 50} series`] = await cost(2, () =>
      readIncident(store, incidents[0]?.id ?? '', config.current),
    )

    const day = { from: now - 2 * DAY_MS - dayMs, to: now - 2 * DAY_MS }
    const hours = `${dayMs / HOUR_MS} h of 200 series`
    await fill(store, { environment: 'long', series: 200, ...day, flaky: 1, outageFrom: day.to - 10 * MINUTE_MS })
    costs[`a backtest over ${hours}`] = await cost(1, () =>
      backtest(store, toRule({ name: 'draft', signal: 'retry_rate' }), day, config.current),
    )
    costs[`a timeline of ${hours}`] = await cost(2, () => readTimeline(store, day, {}, config.current))
    return costs
  } finally {
    await store.close()
    await rm(dataDir, { recursive: true, force: true })
  }
}
