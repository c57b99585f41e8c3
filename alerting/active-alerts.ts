import type { Link } from '../model/call-graph.ts'
import { MINUTE_MS } from '../model/time.ts'
import type { Details } from './details.ts'
import { Evaluator, SETTLE_MS, type Snapshot } from './evaluator.ts'
import { assignIncidents, byIncident, couldBeLinked } from './incident-grouping.ts'
import { type AlertRecord, isFiring } from './record.ts'
import type { Rule } from './rules.ts'

/** An enclosing call is reported after the calls inside it, so a link can show some time after both alerts. */
const REGROUP_MS = 20_000
/** How far back a look for links reaches. Incidents that stay apart are looked at ever more rarely, down to this. */
const LINK_REACH_MS = 2 * MINUTE_MS

export function isOver(alerts: readonly AlertRecord[], now: number): boolean {
  return alerts.every(({ endsAt }) => endsAt !== null && now - endsAt >= SETTLE_MS)
}

/** The alerts that still matter, and their incidents. Live evaluation, replay and the benchmark all step one. */
export class ActiveAlerts {
  readonly alerts: Set<AlertRecord>
  readonly #evaluator: Evaluator
  readonly #details: Details
  #groupedAt = 0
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

  async step(rules: readonly Rule[], snapshot: Snapshot): Promise<void> {
    const { now } = snapshot
    for (const alert of this.#evaluator.evaluate(rules, snapshot)) this.alerts.add(alert)
    const { open } = this
    const found = (await this.#looking) ?? []
    this.#looking = undefined
    const fired = open.filter((alert) => isFiring(alert) && alert.incidentIds.length === 0)
    const linkable = couldBeLinked(open)
    const newest = open.reduce((latest, { firedAt }) => Math.max(latest, firedAt ?? 0), 0)
    const pauseMs = Math.min(Math.max(this.#groupedAt - newest, REGROUP_MS), LINK_REACH_MS)

    if (fired.length > 0) {
      const lastTrouble = fired.reduce((earliest, alert) => Math.min(earliest, alert.lastBreachAt), now)
      const [links] = await Promise.all([
        linkable ? this.#details.links(lastTrouble - LINK_REACH_MS, now) : [],
        this.#details.addErrors(fired, now),
      ])
      assignIncidents([...this.alerts], [...found, ...links])
      this.#groupedAt = now
      return
    }
    if (found.length > 0) assignIncidents([...this.alerts], found)
    if (linkable && now - this.#groupedAt >= pauseMs) {
      this.#looking = this.#details.links(now - LINK_REACH_MS, now)
      this.#groupedAt = now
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
  }
}
