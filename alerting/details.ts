import type { Link } from '../model/call-graph.ts'
import { seriesKey } from '../model/series.ts'
import type { DependencyHosts } from '../model/teams.ts'
import { MINUTE_MS } from '../model/time.ts'
import type { Database } from '../store/database.ts'
import type { Store } from '../store/index.ts'
import { commonErrors, leadingError } from '../store/read/errors.ts'
import { readLinks } from '../store/read/links.ts'
import { readTargets } from '../store/read/targets.ts'
import type { AlertRecord } from './record.ts'

/** What only single attempts can tell. An alert is worth more than its details, so neither may throw. */
export interface Details {
  links(from: number, to: number): Promise<Link[]>
  addErrors(alerts: readonly AlertRecord[], now: number): Promise<void>
}

export function storedDetails(
  store: Store,
  db: Database,
  dependencies: () => readonly DependencyHosts[],
  onError: (error: unknown) => void,
): Details {
  return {
    links: (from, to) =>
      readTargets(store, { range: { from, to }, dependencies: dependencies() }, db)
        .then((targets) => readLinks(db, { from, to }, targets))
        .catch((error: unknown) => {
          onError(error)
          return []
        }),
    addErrors: (alerts, now) => addLeadingErrors(db, alerts, now).catch(onError),
  }
}

async function addLeadingErrors(db: Database, alerts: readonly AlertRecord[], now: number): Promise<void> {
  if (alerts.length === 0) return
  const from = alerts.reduce((earliest, alert) => Math.min(earliest, alert.startsAt), now) - MINUTE_MS
  const errors = await commonErrors(db, alerts, { from: Math.max(from, now - 7 * MINUTE_MS), to: now })
  for (const alert of alerts) {
    alert.leadingError = leadingError(errors.get(seriesKey(alert)) ?? [], alert.signal === 'permanent_error_jump')
  }
}
