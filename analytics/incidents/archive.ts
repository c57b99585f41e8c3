import { isOver } from '../../alerting/active-alerts.ts'
import { byIncident } from '../../alerting/incident-grouping.ts'
import type { AlertRecord } from '../../alerting/record.ts'
import { alertTable, unsettledAlerts } from '../../alerting/stored.ts'
import type { Database } from '../../store/database.ts'
import type { Store } from '../../store/index.ts'
import { withPriority } from '../../store/priority.ts'
import { Table } from '../../store/records.ts'
import { sql } from '../../store/sql.ts'
import type { Config } from '../config.ts'
import { type Analysis, analyseIncident } from './analyse.ts'

export type Outline = Pick<Analysis, 'id' | 'onset' | 'lastFailure' | 'recoveredAt' | 'impact'>

export const analysisTable = new Table<Analysis>(
  'incident_analyses',
  ({ id, onset, lastFailure, recoveredAt, impact }) => ({
    outline: JSON.stringify({ id, onset, lastFailure, recoveredAt, impact } satisfies Outline),
  }),
)

export async function readOutlines(db: Database, ids: readonly string[]): Promise<Map<string, Outline>> {
  const rows = await analysisTable.select<{ id: string; outline: string }>(
    db,
    sql`id, outline`,
    sql`id IN ${['', ...ids]}`,
  )
  return new Map(rows.map(({ id, outline }) => [id, JSON.parse(outline)]))
}

const REFRESH_MS = 15_000
/** Of the time that passes, at most one part in this many goes to one incident's analysis. */
const REST_FACTOR = 20
/** The same for all incidents together. */
const TURN_REST_FACTOR = 5
/** An analysis that takes longer is not repeated for each reader: in a large outage, everyone has its page open. */
const QUICK_MS = 500

function restAfter(tookMs: number): number {
  return Math.max(REFRESH_MS, tookMs * REST_FACTOR)
}

/** Stores the incident's analysis as it stands. If `last`, it is never worked out again. */
export async function archive(
  store: Store,
  [id, alerts]: [string, AlertRecord[]],
  { config, now, last }: { config: Config; now: number; last: boolean },
): Promise<void> {
  const analysis = await analyseIncident(store, id, alerts, config, now)
  const tookMs = Date.now() - now
  // Until the next one is stored, with time to spare.
  const servedUntil = tookMs > QUICK_MS ? Date.now() + 2 * restAfter(tookMs) : undefined
  await analysisTable.save(withPriority(store).reads, analysis ? [{ ...analysis, servedUntil }] : [])
  if (last)
    await alertTable.save(
      withPriority(store).reads,
      alerts.map((alert) => ({ ...alert, settled: true })),
    )
}

/** Keeps the stored analyses of recent incidents fresh. It reads as a page does, so it never delays an alert. */
export class Archivist {
  readonly #store: Store
  #due = new Map<string, { states: string; at: number }>()

  /** Whether the last round found nothing left to settle. */
  idle = false

  constructor(store: Store) {
    this.#store = store
  }

  /**
   * Works for a moment, and returns how long to rest. However many incidents are open, most of the machine is left
   * to ingest and alerts.
   */
  async turn(config: Config, onError: (error: unknown) => void, stopped: () => boolean): Promise<number> {
    const began = performance.now()
    let firstAt: number | undefined
    await this.round(config, onError, () => {
      firstAt ??= performance.now()
      return stopped() || performance.now() - firstAt > QUICK_MS
    })
    return (performance.now() - began) * TURN_REST_FACTOR
  }

  /** Archives the incidents that are due, those that have waited longest first. */
  async round(config: Config, onError: (error: unknown) => void, stopped: () => boolean): Promise<void> {
    const incidents = byIncident(await unsettledAlerts(this.#store.reads))
    this.idle = incidents.size === 0
    this.#due = new Map([...this.#due].filter(([id]) => incidents.has(id)))
    const dueAt = (id: string): number => this.#due.get(id)?.at ?? 0
    for (const incident of [...incidents].sort(([a], [b]) => dueAt(a) - dueAt(b))) {
      const [id, alerts] = incident
      const now = Date.now()
      const last = isOver(alerts, now)
      const open = alerts.some(({ endsAt }) => endsAt === null)
      const states = `${open} ${last}`
      const due = this.#due.get(id)
      if (due?.states === states && (now < due.at || !(open || last))) continue
      if (stopped()) return
      await archive(this.#store, incident, { config, now, last }).catch(onError)
      this.#due.set(id, { states, at: now + restAfter(Date.now() - now) })
    }
  }
}
