import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { settleSeverities } from '../../alerting/active-alerts.ts'
import { storedDetails } from '../../alerting/details.ts'
import { Evaluator } from '../../alerting/evaluator.ts'
import { History } from '../../alerting/history.ts'
import { incidentTitle } from '../../alerting/incident-title.ts'
import { type AlertRecord, firedAtOf } from '../../alerting/record.ts'
import type { Rule } from '../../alerting/rules.ts'
import type { Backtest } from '../../alerting/schema.ts'
import { alertView, ruleView } from '../../alerting/view.ts'
import { type Range, rangeView } from '../../model/range.ts'
import { dependencyKey, matchesSeries, type SeriesFilter } from '../../model/series.ts'
import { ceilTo, floorTo, MINUTE_MS, timeOrNull, toRfc3339 } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { finestFrom } from '../../store/read/time-series.ts'
import type { Config } from '../config.ts'
import { findIncidents } from '../incidents/read.ts'
import { CHART_SERIES, SignalChart } from './chart.ts'
import { ruleYaml, withOwnName } from './rule-yaml.ts'

const MAX_ALERTS = 1000
const MAX_INCIDENTS = 200
/** A draft's alert that ends this shortly before a real one starts is about the same outage. */
const SAME_OUTAGE_MS = 5 * MINUTE_MS

/** Runs a draft rule over stored history with the live evaluator, and sets it beside the real incidents. */
export async function backtest(store: Store, draft: Rule, asked: Range, config: Config): Promise<Backtest> {
  const rule = withOwnName(draft, config.rules)
  const to = ceilTo(asked.to, BUCKET_MS)
  const range = { from: Math.min(floorTo(Math.max(asked.from, await finestFrom(store)), BUCKET_MS), to), to }
  const evaluator = new Evaluator()
  const history = new History(store, rule, range)
  const suspects = new SignalChart(rule, range)
  const begun: AlertRecord[] = []
  for await (const snapshot of history.ofSuspects(evaluator.open)) {
    for (const alert of evaluator.evaluate([rule], { ...snapshot, onReading: suspects.note })) begun.push(alert)
  }
  // That read each series only around its trouble, and the chart needs whole lines.
  const [chart, charting] = [new SignalChart(rule, range), new Evaluator()]
  for await (const snapshot of history.ofWorst(suspects.worst(), CHART_SERIES)) {
    charting.evaluate([rule], { ...snapshot, onReading: chart.note })
  }
  const unreadable = (error: unknown): never => {
    throw error
  }
  await settleSeverities(
    begun,
    [rule],
    storedDetails(store, () => config.dependencies, unreadable),
  )
  const fired = begun
    .filter(({ firedAt, past }) => firedAt !== null && !past)
    .sort((a, b) => firedAtOf(a) - firedAtOf(b))

  const explained = new Set<AlertRecord>()
  const real = await findIncidents(store.reads, { ...range, filter: exactNames(rule), limit: MAX_INCIDENTS })
  const inScope = [...real].filter(([, alerts]) => alerts.some((alert) => matchesSeries(rule.filter, alert)))
  const incidents = inScope.reverse().map(([id, alerts]) => {
    const matching = alertsDuring(alerts, fired)
    for (const alert of matching) explained.add(alert)
    const alertedAt = Math.min(...alerts.map(firedAtOf))
    const wouldFireAt = matching[0]?.firedAt ?? null
    return {
      id,
      title: incidentTitle(alerts),
      alertedAt: toRfc3339(alertedAt),
      wouldFireAt: timeOrNull(wouldFireAt),
      soonerByMs: wouldFireAt === null ? null : alertedAt - wouldFireAt,
    }
  })
  return {
    ...rangeView(range),
    rule: ruleView(rule, config),
    yaml: ruleYaml(rule),
    replaces: config.rules.some(({ name }) => name === rule.name),
    alerts: fired.slice(0, MAX_ALERTS).map((alert) => alertView(alert, [], config.teams)),
    truncated: fired.length > MAX_ALERTS,
    incidents,
    alertsOutsideIncidents: fired.length - explained.size,
    series: chart.worst(),
  }
}

function alertsDuring(incident: readonly AlertRecord[], drafts: readonly AlertRecord[]): AlertRecord[] {
  const dependencies = new Set(incident.map(dependencyKey))
  const from = Math.min(...incident.map(({ startsAt }) => startsAt)) - SAME_OUTAGE_MS
  const to = Math.max(...incident.map(({ endsAt }) => endsAt ?? Infinity))
  return drafts.filter(
    (alert) => alert.startsAt <= to && (alert.endsAt ?? Infinity) >= from && dependencies.has(dependencyKey(alert)),
  )
}

/** The part of a rule's filter that needs no pattern matching. */
function exactNames({ filter }: Rule): SeriesFilter {
  return Object.fromEntries(Object.entries(filter).filter(([, pattern]) => !pattern?.includes('*')))
}
