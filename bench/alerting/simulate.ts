import { BUCKET_MS } from '@retrylens/sdk/attributes'
import type { Details } from '../../alerting/details.ts'
import { DAY_MS, MINUTE_MS } from '../../model/time.ts'
import { type Grid, TimeSeries } from '../../model/time-series.ts'
import { Quota } from '../../sdk/src/retry/quota.ts'
import type { Caller, Outage } from './fleet.ts'

export const COLUMNS = [
  'attempts',
  'retries',
  'errors',
  'failed',
  'class:permanent',
  'stop:quota',
  'quotaLevel',
] as const
type Figures = Record<(typeof COLUMNS)[number], Float64Array>

/** A simulation has no single attempts to read. */
export const NO_DETAILS: Details = {
  links: async () => [],
  targets: async () => [],
  addErrors: async () => {},
  checkHistory: async () => {},
}

const MAX_ATTEMPTS = 3
/** A few times a day a pool of connections is reset, and up to this many first attempts fail together. */
const RESET_SIZE = 5
const RESETS_PER_BUCKET = (4 * BUCKET_MS) / DAY_MS

/** The figures of every caller, as the 10-second rollup would hold them. */
export class Simulation {
  readonly #grid: Grid
  readonly #figures = new Map<Caller, Figures>()

  constructor(fleet: readonly Caller[], outages: readonly Outage[], grid: Grid, random: () => number) {
    this.#grid = grid
    for (const caller of fleet) {
      const own = outages.filter(({ dependency }) => dependency === caller.series.dependency)
      const inner = caller.inner && this.#figures.get(caller.inner)
      this.#figures.set(caller, simulateCaller(caller, own, inner, grid, random))
    }
  }

  figures(grid = this.#grid): TimeSeries[] {
    const first = Math.max(grid.first, this.#grid.first)
    const end = Math.min(grid.end, this.#grid.end)
    const offsets = Array.from({ length: end - first }, (_, at) => at)
    return [...this.#figures].map(([{ series }, figures]) => {
      const columns = COLUMNS.map((name) => [
        name,
        figures[name].subarray(first - this.#grid.first, end - this.#grid.first),
      ])
      return new TimeSeries(series, { ...grid, first, end }, offsets, Object.fromEntries(columns))
    })
  }
}

function simulateCaller(
  caller: Caller,
  outages: Outage[],
  inner: Figures | undefined,
  grid: Grid,
  random: () => number,
): Figures {
  const length = grid.end - grid.first
  const figures = Object.fromEntries(COLUMNS.map((name) => [name, new Float64Array(length)])) as Figures
  const quota = caller.hasQuota ? new Quota() : undefined
  const wait = (rate: number): number => -Math.log(random()) / rate
  let [flakiness, innerFailing] = [0, 0]

  for (let at = 0; at < length; at++) {
    const start = (grid.first + at) * BUCKET_MS
    if (start % MINUTE_MS === 0) flakiness = caller.flakiness * (0.6 + 0.8 * random())
    const innerCalls = (inner?.attempts[at] ?? 0) - (inner?.retries[at] ?? 0)
    if (innerCalls > 0) innerFailing = (inner?.failed[at] ?? 0) / innerCalls
    const outage = outages.find(({ from, to }) => from < start + BUCKET_MS && to > start)
    const perMs = (caller.callsPerSecond / 1000) * (1 - 0.5 * Math.cos((2 * Math.PI * start) / DAY_MS))
    const bucket = {
      attempts: 0,
      retries: 0,
      errors: 0,
      failed: 0,
      'class:permanent': 0,
      'stop:quota': 0,
      quotaLevel: -1,
    }
    let resets = random() < RESETS_PER_BUCKET ? Math.ceil(random() * RESET_SIZE) : 0
    let lowest = Infinity

    for (let time = start + wait(perMs); time < start + BUCKET_MS; time += wait(perMs)) {
      const down = outage && time >= outage.from && time < outage.to
      const failing =
        flakiness + innerFailing + (down ? outage.failing * Math.min(1, (time - outage.from + 1) / outage.rampMs) : 0)
      let refund: number | undefined = 1
      for (let attempt = 1; ; attempt++) {
        bucket.attempts++
        if (attempt > 1) bucket.retries++
        if (!(attempt === 1 && resets-- > 0) && random() >= failing) {
          if (caller.notFound > 0 && random() < caller.notFound) bucket['class:permanent']++
          else quota?.refund(refund)
          break
        }
        bucket.errors++
        if (attempt < MAX_ATTEMPTS) refund = quota ? quota.take('transient') : 0
        if (refund === undefined) bucket['stop:quota']++
        if (refund === undefined || attempt === MAX_ATTEMPTS) {
          bucket.failed++
          break
        }
        if (quota) lowest = Math.min(lowest, quota.available)
      }
      if (quota) lowest = Math.min(lowest, quota.available)
    }
    if (quota && lowest < Infinity) bucket.quotaLevel = lowest / quota.capacity
    for (const name of COLUMNS) figures[name][at] = bucket[name]
  }
  return figures
}
