import { type AlertRecord, isFiring } from '../../alerting/record.ts'
import { isSome } from '../../model/lists.ts'
import { edgeKey } from '../../model/series.ts'
import { MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../../store/index.ts'
import { finestStep } from '../../store/read/steps.ts'
import type { Config } from '../config.ts'
import { readDeploys } from './deploys.ts'
import { describeOutage } from './describe.ts'
import { detect } from './detect.ts'
import type { Disturbance } from './disturbances.ts'
import { inTimeOrder } from './events.ts'
import { explainOutage } from './explain.ts'
import { readTotalCounts, stepFor } from './figures.ts'
import { readFindings } from './findings.ts'
import { readLinksAmong } from './links.ts'
import { behindAlerts, edgesOf, incidentOutage, outageRange } from './outages.ts'
import type { IncidentFinding, Timeline } from './schema.ts'
import { chartOf, MAX_CHART_STEPS, readImpact, TOTAL_COLUMNS } from './totals.ts'

/** What the attempts say about an incident. It is stored as JSON, so a new field must be optional. */
export interface Analysis extends Pick<Timeline, 'impact' | 'events' | 'sequences' | 'chart'> {
  id: string
  onset: number
  lastFailure?: number
  recoveredAt: number | null
  findings: IncidentFinding[]
  /** Set where it was slow to work out: until then, it is read from the archive. */
  servedUntil?: number
}

const CHART_MARGIN_MS = 5 * MINUTE_MS

/** Undefined if no figures are left for the incident's time. Its impact covers the edges that suffered. */
export async function analyseIncident(
  store: Store,
  id: string,
  alerts: readonly AlertRecord[],
  config: Config,
  now: number,
  knownFindings?: IncidentFinding[],
): Promise<Analysis | undefined> {
  const alerted = Math.min(...alerts.map(({ startsAt }) => startsAt))
  const breached = Math.max(...alerts.map(({ lastBreachAt }) => lastBreachAt))
  const filter = { environment: alerts[0]?.environment ?? '' }
  const alerting = { from: alerted - CHART_MARGIN_MS, to: Math.max(alerted, breached) + 1 }
  const detection = await detect(store, { range: alerting, filter, always: alerts, now })
  const behind = behindAlerts(detection.figures, alerts)
  const links = await readLinksAmong(store, [...behind, ...detection.disturbances], config.dependencies)
  const found = incidentOutage(behind, detection.disturbances, links)
  if (!isSome(found)) return undefined
  const description = await describeOutage(store, found, { filter, links, recovered: verdictOf(alerts) })
  if (!description) return undefined

  const { outage, onset, lastFailure, recovered } = description
  const [edges, range] = [edgesOf(outage), outageRange(outage)]
  const shown = {
    from: range.from - CHART_MARGIN_MS,
    to: Math.max(range.to, Math.min(range.to + CHART_MARGIN_MS, now)),
  }
  const stepMs = stepFor(shown, await finestStep(store, shown), MAX_CHART_STEPS)
  const [total, deploys, { sequences, ...cause }] = await Promise.all([
    readTotalCounts(store, { filter, edges, range: shown, stepMs, columns: TOTAL_COLUMNS }),
    readDeploys(store, [description]),
    explainOutage(store, description, { range, filter, detection }),
  ])
  return {
    id,
    onset: Math.min(onset, alerted),
    lastFailure,
    recoveredAt: recovered ? lastFailure : null,
    impact: { ...(await readImpact(store, { filter, edges }, total, range)), ...cause },
    events: inTimeOrder([...deploys, ...description.events]),
    sequences,
    chart: chartOf(total),
    findings: knownFindings ?? (await readFindings(store, range, edges, config)),
  }
}

/** The alerts have the last word on their own edges. A low quota can outlast the failures, so it has none. */
function verdictOf(alerts: readonly AlertRecord[]): (disturbance: Disturbance) => boolean | undefined {
  const telling = alerts.filter(({ signal }) => signal !== 'quota_low')
  if (telling.some((alert) => isFiring(alert) && alert.clearSince === null)) return () => false
  const unseen = new Set(telling.filter(({ resolution }) => resolution !== 'recovered').map(edgeKey))
  const seen = new Set(telling.map(edgeKey).filter((key) => !unseen.has(key)))
  return ({ counts }) => seen.has(counts.key) || undefined
}
