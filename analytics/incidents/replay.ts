import { ActiveAlerts } from '../../alerting/active-alerts.ts'
import { storedDetails } from '../../alerting/details.ts'
import { pastSnapshots } from '../../alerting/history.ts'
import { byIncident } from '../../alerting/incident-grouping.ts'
import type { Range } from '../../model/range.ts'
import type { Store } from '../../store/index.ts'
import type { Config } from '../config.ts'
import { archive } from './archive.ts'

/**
 * Runs the rules over a past range, and stores the incidents that began and ended in it. They are stored as settled,
 * so nobody is notified and the live evaluator leaves them alone. Doing it again stores the same IDs.
 */
export async function replay(
  store: Store,
  config: Config,
  range: Range,
  onError: (error: unknown) => void,
): Promise<string[]> {
  const activeAlerts = new ActiveAlerts(storedDetails(store, () => config.dependencies, onError))
  for await (const snapshot of pastSnapshots(store, config.rules, range))
    await activeAlerts.step(config.rules, snapshot)

  const ended = [...byIncident(activeAlerts.alerts)].filter(([, alerts]) =>
    alerts.every(({ endsAt }) => endsAt !== null),
  )
  for (const incident of ended) {
    for (const alert of incident[1]) alert.replayed = true
    await archive(store, incident, { config, now: Date.now(), last: true })
  }
  return ended.map(([id]) => id)
}
