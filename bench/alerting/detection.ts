import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { ActiveAlerts } from '../../alerting/active-alerts.ts'
import { byIncident } from '../../alerting/incident-grouping.ts'
import { type AlertRecord, firedAtOf, incidentIdOf } from '../../alerting/record.ts'
import { BUILT_IN_RULES, type Rule, toRule } from '../../alerting/rules.ts'
import { stepThrough } from '../../alerting/step-through.ts'
import { findDisturbances } from '../../analytics/incidents/disturbances.ts'
import { findOrigin } from '../../analytics/incidents/origin.ts'
import { behindAlerts, edgesOf, incidentOutage } from '../../analytics/incidents/outages.ts'
import { CallGraph, type Link } from '../../model/call-graph.ts'
import { isSome } from '../../model/lists.ts'
import { edgeKey } from '../../model/series.ts'
import { HOUR_MS, MINUTE_MS } from '../../model/time.ts'
import { gridOf } from '../../model/time-series.ts'
import { seeded } from '../outage/virtual-clock.ts'
import { type Caller, makeFleet, type Outage, planOutages } from './fleet.ts'
import { NO_DETAILS, Simulation } from './simulate.ts'

const START = Date.UTC(2026, 0, 5)

const USUAL_RULE = toRule({
  name: 'usual',
  signal: 'retry_rate',
  threshold: 0.1,
  window: 5 * MINUTE_MS,
  for: 5 * MINUTE_MS,
  minAttempts: 1,
})

export interface Score {
  healthyPages: number
  /** Pages, not among those, for a quota that a flaky series really used up. */
  healthyQuotaPages: number
  healthyWarnings: number
  /** For each outage, until its first critical alert; Infinity if it was missed. */
  detectionMs: number[]
  asOneIncident: number
  rightOrigin: number
  /** Incidents on the day of the outages that belong to none of them. */
  strayIncidents: number
}

/** A healthy stretch and one with outages, each judged by the built-in rules and by the usual rule. */
export async function compare(
  seed: number,
  hours: number,
  outageCount: number,
): Promise<Record<'builtIn' | 'usual', Score>> {
  const random = seeded(seed * 7919 + 104_729)
  const fleet = makeFleet(random)
  const outages = planOutages(random, START, outageCount)
  const end = START + hours * HOUR_MS
  const grid = gridOf(START, end, BUCKET_MS)
  const healthy = new Simulation(fleet, [], grid, random)
  const troubled = new Simulation(fleet, outages, grid, random)
  const links = fleet.flatMap(({ series, inner }) => (inner ? [{ outer: series, inner: inner.series }] : []))

  const score = async (rules: readonly Rule[]): Promise<Score> => {
    const noise = await alertsRaised(healthy, rules, links, end)
    const alerts = await alertsRaised(troubled, rules, links, end)
    const incidents = byIncident(alerts)
    const results = outages.map((outage) => {
      const own = alertsOf(outage, fleet, alerts)
      const ids = [...new Set(own.map(incidentIdOf))]
      const firedAt = Math.min(...own.filter(({ severity, past }) => severity === 'critical' && !past).map(firedAtOf))
      const only = ids.length === 1 ? incidents.get(ids[0] ?? '') : undefined
      return {
        ids,
        only,
        detectionMs: firedAt - outage.from,
        right: only && originOf(only, troubled, links) === outage.dependency,
      }
    })
    const pages = noise.filter(({ severity }) => severity === 'critical').length
    const quotaPages = noise.filter(({ signal }) => signal === 'quota_exhausted').length
    return {
      healthyPages: pages - quotaPages,
      healthyQuotaPages: quotaPages,
      healthyWarnings: noise.length - pages,
      detectionMs: results.map(({ detectionMs }) => detectionMs),
      asOneIncident: results.filter(({ only }) => only).length,
      rightOrigin: results.filter(({ right }) => right).length,
      strayIncidents: incidents.size - new Set(results.flatMap(({ ids }) => ids)).size,
    }
  }
  return { builtIn: await score(BUILT_IN_RULES), usual: await score([USUAL_RULE]) }
}

async function alertsRaised(
  simulation: Simulation,
  rules: readonly Rule[],
  links: Link[],
  end: number,
): Promise<AlertRecord[]> {
  const figures = simulation.figures()
  const byKey = new Map(figures.map((one) => [one.key, one]))
  const activeAlerts = new ActiveAlerts({
    ...NO_DETAILS,
    // As in the store, a link shows only through inner attempts that failed.
    links: async (from, to) =>
      links.filter(
        (link) =>
          'inner' in link &&
          byKey.get(edgeKey(link.inner))?.sum('errors', Math.floor(from / BUCKET_MS), to / BUCKET_MS),
      ),
  })
  for (const snapshot of stepThrough(figures, figures, START, end)) await activeAlerts.step(rules, snapshot)
  return [...activeAlerts.alerts].filter(({ firedAt }) => firedAt !== null)
}

/** Those that fired on the failing dependency, or on a call around it, from its start until soon after its end. */
function alertsOf(outage: Outage, fleet: readonly Caller[], alerts: readonly AlertRecord[]): AlertRecord[] {
  const reaches = (caller?: Caller): boolean =>
    !!caller && (caller.series.dependency === outage.dependency || reaches(caller.inner))
  const edges = new Set(fleet.filter(reaches).map(({ series }) => edgeKey(series)))
  return alerts.filter(
    (alert) =>
      edges.has(edgeKey(alert)) && firedAtOf(alert) > outage.from && firedAtOf(alert) < outage.to + 10 * MINUTE_MS,
  )
}

function originOf(alerts: readonly AlertRecord[], simulation: Simulation, links: readonly Link[]): string | undefined {
  const from = Math.min(...alerts.map(({ startsAt }) => startsAt)) - HOUR_MS
  const to = Math.max(...alerts.map(({ endsAt, lastBreachAt }) => endsAt ?? lastBreachAt)) + 5 * MINUTE_MS
  const figures = simulation.figures(gridOf(from, to, BUCKET_MS)).map((counts) => ({ counts }))
  const disturbances = figures.flatMap((edge) => findDisturbances(edge))
  const outage = incidentOutage(behindAlerts(figures, alerts), disturbances, links)
  if (!isSome(outage)) return undefined
  const [origin] = findOrigin(outage, new CallGraph(links, edgesOf(outage)), ({ first }) => first * BUCKET_MS)
  return origin.counts.series.dependency
}
