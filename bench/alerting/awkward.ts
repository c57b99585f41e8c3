import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { ActiveAlerts } from '../../alerting/active-alerts.ts'
import { byIncident } from '../../alerting/incident-grouping.ts'
import { LATE_MS } from '../../alerting/lifecycle.ts'
import { normalBefore } from '../../alerting/normal.ts'
import { firedAtOf } from '../../alerting/record.ts'
import { BUILT_IN_RULES } from '../../alerting/rules.ts'
import { MINUTE_MS } from '../../model/time.ts'
import { gridOf, TimeSeries } from '../../model/time-series.ts'
import { seeded } from '../outage/virtual-clock.ts'
import { between, type Caller, type Outage } from './fleet.ts'
import { COLUMNS, NO_DETAILS, Simulation } from './simulate.ts'

const START = Date.UTC(2026, 0, 5, 12)
const CALLERS = 3
const AFTERMATH_MS = 12 * MINUTE_MS

export const SCENARIOS = ['young series', 'outage at start-up', 'late spans', 'hanging attempts'] as const
type Scenario = (typeof SCENARIOS)[number]

export interface Outcome {
  incidents: number
  pages: number
  /** Pages after the last failure was reported, and after the 10 seconds that its bucket may take to end. */
  pagesAfterRecovery: number
}

/** One short outage of one dependency, judged as live evaluation would: by what had been reported at each moment. */
export async function runScenario(scenario: Scenario, seed: number): Promise<Outcome> {
  const random = seeded(seed * 7919 + SCENARIOS.indexOf(scenario) + 104_729)
  const buckets = (least: number, most: number): number => Math.round(between(random, least, most)) * BUCKET_MS
  const healthyMs = { 'young series': buckets(1, 12), 'outage at start-up': 0 }[scenario as string] ?? 10 * MINUTE_MS
  const from = START + healthyMs
  const to = from + Math.round(between(random, 30, 120)) * 1000
  const outage: Outage = {
    dependency: 'backend',
    from,
    to,
    failing: between(random, 0.5, 1),
    rampMs: 0,
    hasQuota: false,
  }
  const callers = Array.from(
    { length: CALLERS },
    (_, at): Caller => ({
      series: { environment: '', service: `service-${at}`, dependency: 'backend', operation: null },
      callsPerSecond: 10 ** between(random, at === 0 ? 0.5 : -0.7, 1.5),
      flakiness: between(random, 0, 0.02),
      notFound: 0,
      hasQuota: random() < 0.5,
    }),
  )
  const end = to + AFTERMATH_MS
  const whole = new Simulation(callers, [outage], gridOf(START, end, BUCKET_MS), random).figures()

  // Each caller's backlog is let go at a time of its own, after the recovery.
  const releases = callers.map(() => (scenario === 'late spans' ? to + buckets(3, 18) : 0))
  const hangMs = scenario === 'hanging attempts' ? buckets(3, 30) : 0
  const active = new ActiveAlerts(NO_DETAILS)
  for (let now = START + BUCKET_MS; now <= end; now += BUCKET_MS) {
    const figures = whole.map((one, at) => {
      const until = now < (releases[at] ?? 0) ? Math.min(now, from - BUCKET_MS) : now
      return reported(one, until, outage, hangMs)
    })
    await active.step(BUILT_IN_RULES, { now, figures, lateMs: LATE_MS, normalOf: normalBefore })
  }
  const pages = [...active.alerts].filter(({ severity, firedAt, past }) => severity === 'critical' && firedAt && !past)
  return {
    incidents: byIncident(active.alerts).size,
    pages: pages.length,
    pagesAfterRecovery: pages.filter((alert) => firedAtOf(alert) > to + hangMs + BUCKET_MS).length,
  }
}

/** The figures as they stand at `until`. While the outage's failures hang, only its successes have been reported. */
function reported(whole: TimeSeries, until: number, outage: Outage, hangMs: number): TimeSeries {
  const { first } = whole.grid
  const slots = Array.from({ length: until / BUCKET_MS - first }, (_, at) => first + at)
  const hangs = (slot: number): boolean => (slot + 1) * BUCKET_MS > outage.from && slot * BUCKET_MS < outage.to
  const isHidden = (slot: number): boolean => hangs(slot) && (slot + 1) * BUCKET_MS + hangMs > until
  const figureOf = (column: (typeof COLUMNS)[number], slot: number): number => {
    if (column === 'quotaLevel') return isHidden(slot) ? -1 : (whole.lowestQuota(slot, slot + 1) ?? -1)
    if (!isHidden(slot)) return whole.sum(column, slot, slot + 1)
    const calls = whole.sum('attempts', slot, slot + 1) - whole.sum('retries', slot, slot + 1)
    return column === 'attempts' ? Math.round(calls * (1 - outage.failing)) : 0
  }
  const columns = Object.fromEntries(COLUMNS.map((column) => [column, slots.map((slot) => figureOf(column, slot))]))
  const longestMs = slots.map((slot) => (hangs(slot) && !isHidden(slot) ? hangMs : 0))
  return new TimeSeries(whole.series, whole.grid, [...slots.keys()], { ...columns, longestMs })
}

/** Each scenario over the seeds from 1 up. */
export async function scoreScenarios(seeds: number): Promise<Record<string, Record<string, number>>> {
  const scores: Record<string, Record<string, number>> = {}
  for (const scenario of SCENARIOS) {
    const outcomes: Outcome[] = []
    for (let seed = 1; seed <= seeds; seed++) outcomes.push(await runScenario(scenario, seed))
    const count = (test: (outcome: Outcome) => boolean): number => outcomes.filter(test).length
    scores[scenario] = {
      missed: count(({ incidents }) => incidents === 0),
      paged: count(({ pages }) => pages > 0),
      'paged after recovery': count(({ pagesAfterRecovery }) => pagesAfterRecovery > 0),
      'second incident': count(({ incidents }) => incidents > 1),
    }
  }
  return scores
}
