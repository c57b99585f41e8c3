import { equal } from 'node:assert/strict'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { sumOf } from '../../model/lists.ts'
import type { Range } from '../../model/range.ts'
import { SERIES_KEYS } from '../../model/series.ts'
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { openStore } from '../../store/index.ts'
import { scratchDir } from '../../store/test/open.ts'
import { outsideProgram } from '../../test/outside.ts'
import { type SpawnedService, spawnService } from '../../test/service.ts'
import { fetched, timePages } from '../load/interfaces.ts'
import { cpuSeconds, elapsed, memoryMib, printTable, summarise, timedInTurn } from '../load/measure.ts'
import { seeded } from '../outage/virtual-clock.ts'
import { measureDisk } from './disk.ts'
import { type Fleet, fillHistory, readSamples, SERIES_PER_SERVICE } from './history.ts'
import { type Prometheus, startPrometheus } from './prometheus.ts'
import { longestWaitInScrape, timeFeatures } from './reading.ts'

const SERIES = SERIES_KEYS.join()
/** Traffic is stored this far ahead, so that it has not stopped by the time the pages are read. */
const AHEAD_MS = 10 * MINUTE_MS
const TEAMS = Array.from({ length: 9 }, (_, at) => ({ name: `team-${at + 1}`, services: [`service-${at + 1}*`] }))

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const program = outsideProgram('prometheus')
  if (!program) return
  const [services, runs] = quick ? [3, 1] : [300, 3]
  const now = floorTo(Date.now(), MINUTE_MS)
  // Off the minute, as most ranges are.
  const compared = { from: now - 2 * HOUR_MS - 30_000, to: now - 30_000 }
  const recent = { from: now - 2 * HOUR_MS - MINUTE_MS, to: now + AHEAD_MS }
  const dataDir = scratchDir()
  const prometheus = await startPrometheus(program)
  try {
    const attempts = await prepare(dataDir, { services, recent, historyMs: 30 * DAY_MS }, prometheus, compared)
    const configFile = join(dataDir, 'config.yaml')
    writeFileSync(configFile, JSON.stringify({ teams: TEAMS }))
    const service = await spawnService(['--data-dir', dataDir, '--config', configFile])
    try {
      await untilRolledUp(service, compared, attempts)
      await measureReading(service, prometheus, compared, services, runs)
    } finally {
      await service.kill()
    }
    const samples = (services * SERIES_PER_SERVICE * (compared.to - compared.from)) / 10_000
    await printDisk(services, (await prometheus.diskBytes()) / samples)
  } finally {
    await prometheus.stop()
    rmSync(dataDir, { recursive: true, force: true })
  }
}

/** Gives both sides the same counts for the compared range, and returns their sum. */
async function prepare(dataDir: string, fleet: Fleet, prometheus: Prometheus, compared: Range): Promise<number> {
  const store = await openStore({ dataDir, engineMemoryBytes: 4 * 2 ** 30 })
  try {
    await fillHistory(store, fleet)
    let attempts = 0
    for (let from = compared.from; from < compared.to; from += 20 * MINUTE_MS) {
      const range = { from, to: from + 20 * MINUTE_MS }
      const samples = await readSamples(store, range)
      attempts += sumOf(samples, (series) => sumOf(series.attempts, (count) => count))
      await prometheus.write(range, samples)
    }
    return attempts
  } finally {
    await store.close()
  }
}

const cpuOf = ({ child }: SpawnedService): number => cpuSeconds(`${child.pid}`)
const ratesPath = ({ from, to }: Range, more: string): string => `/api/v1/rates?from=${from}&to=${to}&${more}`

/** Until the service counts exactly what was stored, and has little left to do. */
async function untilRolledUp(service: SpawnedService, range: Range, attempts: number): Promise<void> {
  for (let waits = 0, before = Number.NEGATIVE_INFINITY; waits < 600; waits++) {
    const isQuiet = cpuOf(service) - before < 0.6
    if (isQuiet && (await service.get(ratesPath(range, 'percentiles=false'))).rows[0].attempts === attempts) return
    before = cpuOf(service)
    await sleep(2000)
  }
  throw new Error(`The service never counted all ${attempts} attempts.\n${service.output()}`)
}

async function measureReading(
  service: SpawnedService,
  prometheus: Prometheus,
  range: Range,
  services: number,
  runs: number,
): Promise<void> {
  const { url } = service
  const race = (groupBy: string, expected: number): Promise<Record<'ours' | 'theirs', number>> => {
    const check = (rows: number): void => equal(rows, expected)
    return timedInTurn(runs, {
      ours: async () => check((await service.get(ratesPath(range, `percentiles=false&groupBy=${groupBy}`))).total),
      theirs: async () => check(await prometheus.increase(range, groupBy)),
    })
  }
  const [bySeries, byService] = [await race(SERIES, services * SERIES_PER_SERVICE), await race('service', services)]
  printTable(
    ['`rates` over 2 hours', 'Retrylens (ms)', 'Prometheus (ms)', 'Times as fast', 'At least'],
    [
      ['By series', bySeries.ours, bySeries.theirs, bySeries.theirs / bySeries.ours, 3],
      ['By service', byService.ours, byService.theirs, byService.theirs / byService.ours, 10],
      [
        'By series, with percentiles',
        await elapsed(() => fetched(url + ratesPath(range, `groupBy=${SERIES}`))),
        '',
        '',
        '',
      ],
    ],
  )

  const overviews = await timePages(url, ['/?from=now-2h', '/?from=now-24h', '/?from=now-30d'], runs)
  printTable(
    ['The overview', 'ms', 'Of the row above (at most 2)'],
    overviews.map(([name, ms], at) => [`\`${name}\``, ms, at === 0 ? '' : ms / (overviews[at - 1]?.[1] ?? ms)]),
  )

  const cpuFor = async (work: () => Promise<unknown>): Promise<number> => {
    const before = cpuOf(service)
    await work()
    return cpuOf(service) - before
  }
  const median = async (measure: () => Promise<number>): Promise<number> => {
    const values: number[] = []
    while (values.length < runs) values.push(await measure())
    return summarise(values).median
  }
  const backtest = (): Promise<void> => fetched(`${url}/api/v1/rules/backtest`, { rule: { signal: 'retry_rate' } })
  const timeline = (): Promise<void> => fetched(`${url}/api/v1/timeline?from=now-24h`)
  printTable(
    ['Work', 'Retrylens', 'At most'],
    [
      ['The default backtest (CPU s)', await median(() => cpuFor(backtest)), 9],
      ['`timeline` over 24 hours (CPU s)', await median(() => cpuFor(timeline)), 3.2],
      ['The longest wait for the main thread during `/metrics` (ms)', await median(() => longestWaitInScrape(url)), 65],
    ],
  )

  const features = await timeFeatures(service, runs)
  printTable(
    ['Reading', 'ms', "Of Prometheus's query by series"],
    features.map(([name, ms]) => [`\`${name}\``, ms, ms / bySeries.theirs]),
  )
  console.log(`The service's peak memory was ${Math.round(memoryMib(service.child.pid as number, 'VmHWM'))} MiB.\n`)
}

async function printDisk(services: number, prometheusBytes: number): Promise<void> {
  const plain = await measureDisk(services, false, seeded(1))
  const timed = await measureDisk(services, true, seeded(1))
  const total = (sizes: Map<string, number>): number => sumOf([...sizes.values()], (bytes) => bytes)
  printTable(
    ['Bytes for a series and 10 seconds', 'Counts alone', 'With durations'],
    [
      ...[...plain].map(([table, bytes]) => [`\`${table}\``, bytes, timed.get(table) ?? 0]),
      ['In all (at most 15)', total(plain), total(timed)],
      ["Prometheus's two counters", prometheusBytes, ''],
    ],
  )
}
