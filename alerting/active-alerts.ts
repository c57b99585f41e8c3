import type { Link } from '../model/call-graph.ts'
import { edgeKey } from '../model/series.ts'
import { MINUTE_MS } from '../model/time.ts'
import type { Details } from './details.ts'
import { Evaluator, SETTLE_MS, type Snapshot } from './evaluator.ts'
import { assignIncidents, byIncident, couldBeLinked, isInIncident } from './incident-grouping.ts'
import { type AlertRecord, isFiring } from './record.ts'
import { type Rule, severityOf } from './rules.ts'

/** An enclosing call is reported after the calls inside it, so a link can show some time after both alerts. */
const REGROUP_MS = 20_000
/** How far back a look for links reaches. Incidents that stay apart are looked at ever more rarely, down to this. */
const LINK_REACH_MS = 2 * MINUTE_MS
/** A firing alert's leading error is read again this often, from this much of its newest breach. */
const ERRORS_MS = 15_000

export function isOver(alerts: readonly AlertRecord[], now: number): boolean {
  return alerts.every(({ endsAt, foundAt = 0 }) => endsAt !== null && now - Math.max(endsAt, foundAt) >= SETTLE_MS)
}

/** The alerts that still matter, and their incidents. Live evaluation, replay and the benchmark all step one. */
export class ActiveAlerts {
  readonly alerts: Set<AlertRecord>
  readonly #evaluator: Evaluator
  readonly #details: Details
  readonly #links = new Map<string, Link>()
  #groupedAt = 0
  #errorsAt = 0
  /** A look for links that no new alert waits for. It runs between two steps. */
  #looking: Promise<Link[]> | undefined

  constructor(details: Details, stored: readonly AlertRecord[] = []) {
    this.alerts = new Set(stored)
    this.#evaluator = new Evaluator(stored)
    this.#details = details
  }

  get open(): AlertRecord[] {
    return [...this.#evaluator.open]
  }

  get links(): Link[] {
    return [...this.#links.values()]
  }

  async step(rules: readonly Rule[], snapshot: Snapshot): Promise<void> {
    const { now, lateMs } = snapshot
    const before = this.open
    const begun = this.#evaluator.evaluate(rules, snapshot)
    for (const alert of begun) this.alerts.add(alert)
    await settleSeverities(begun, rules, this.#details)
    const found = (await this.#looking) ?? []
    this.#looking = undefined

    const arrivals = [...before, ...begun].filter((alert) => isInIncident(alert) && alert.incidentIds.length === 0)
    const firing = this.open.filter(isFiring)
    // Stored history has no present, and reading it at every step would be slow.
    if (lateMs > 0) await this.#refreshErrors(firing, now)
    if (arrivals.length > 0) return this.#admit(arrivals, found, now)
    if (found.length > 0) this.#group(found, [])
    const newest = firing.reduce((latest, { firedAt }) => Math.max(latest, firedAt ?? 0), 0)
    const pauseMs = Math.min(Math.max(this.#groupedAt - newest, REGROUP_MS), LINK_REACH_MS)
    if (now - this.#groupedAt >= pauseMs && couldBeLinked(firing)) {
      this.#looking = this.#details.links(now - LINK_REACH_MS, now)
      this.#groupedAt = now
    }
  }

  /** Takes in alerts that were found elsewhere, and stored ones whose incidents they may belong to. */
  adopt(arrivals: readonly AlertRecord[], stored: readonly AlertRecord[], links: readonly Link[]): void {
    this.#group(links, arrivals, [...arrivals, ...stored])
    const joined = new Set(arrivals.flatMap(({ incidentIds }) => incidentIds))
    for (const alert of [...arrivals, ...stored, ...this.alerts]) {
      if (!alert.incidentIds.some((id) => joined.has(id))) continue
      alert.settled = false
      this.alerts.add(alert)
      this.#evaluator.remember(alert)
    }
  }

  /** Lets go of dropped alerts, and of incidents that are over. */
  prune(now: number): void {
    const dropped = [...this.alerts].filter((alert) => alert.state === 'dropped')
    const over = [...byIncident(this.alerts).values()].filter((alerts) => isOver(alerts, now))
    for (const alert of [...dropped, ...over.flat()]) {
      this.alerts.delete(alert)
      this.#evaluator.forget(alert)
    }
    if (this.alerts.size === 0) this.#links.clear()
  }

  async #admit(arrivals: AlertRecord[], found: Link[], now: number): Promise<void> {
    const earliest = (time: 'startsAt' | 'lastBreachAt'): number =>
      arrivals.reduce((least, alert) => Math.min(least, alert[time]), now)
    const errorsFrom = Math.max(earliest('startsAt') - MINUTE_MS, now - SETTLE_MS)
    const from = earliest('lastBreachAt') - LINK_REACH_MS
    const recent = [...this.alerts].filter((alert) => isInIncident(alert) && (alert.endsAt ?? now) >= from)
    const [links] = await Promise.all([
      couldBeLinked(recent) ? this.#details.links(from, now) : this.#details.targets(arrivals, { from, to: now }),
      this.#details.addErrors(arrivals, { from: errorsFrom, to: now }),
    ])
    this.#group([...found, ...links], arrivals)
    this.#groupedAt = now
  }

  #group(found: readonly Link[], arrivals: readonly AlertRecord[], others: readonly AlertRecord[] = []): void {
    for (const link of found) this.#links.set(edgeKey(link.outer) + ('inner' in link ? edgeKey(link.inner) : ''), link)
    assignIncidents([...new Set([...this.alerts, ...others])], this.links, arrivals)
  }

  async #refreshErrors(firing: readonly AlertRecord[], now: number): Promise<void> {
    if (Math.abs(now - this.#errorsAt) < ERRORS_MS) return
    this.#errorsAt = now
    const current = firing.filter((alert) => alert.incidentIds.length > 0 && alert.clearSince === null && !alert.noData)
    // A failure that took long counts at its start.
    const slowestMs = current.reduce((most, { longestMs = 0 }) => Math.max(most, longestMs), 0)
    await this.#details.addErrors(current, { from: now - ERRORS_MS - Math.min(slowestMs, SETTLE_MS), to: now })
  }
}

/** A new alert is critical only if its dependency is known to be retried, which its history may have to show. */
export async function settleSeverities(
  begun: readonly AlertRecord[],
  rules: readonly Rule[],
  details: Pick<Details, 'checkHistory'>,
): Promise<void> {
  const doubtful = begun.filter(({ neverRetried }) => neverRetried)
  if (doubtful.length === 0) return
  await details.checkHistory(doubtful)
  for (const alert of doubtful) {
    const rule = rules.find(({ name }) => name === alert.rule)
    if (rule) alert.severity = severityOf(rule, alert)
  }
}
