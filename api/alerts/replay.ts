import type { Store } from '../../store/index.ts'
import type { Config } from '../config/schema.ts'
import { archive } from '../incidents/archive.ts'
import { byIncident } from '../incidents/group.ts'
import type { Range } from '../params.ts'
import { storedDetails } from './details.ts'
import { pastSnapshots } from './history.ts'
import { Ledger } from './ledger.ts'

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
  const ledger = new Ledger(storedDetails(store.reads, onError))
  for await (const snapshot of pastSnapshots(store, config.rules, range)) await ledger.step(config.rules, snapshot)

  const ended = [...byIncident(ledger.alerts)].filter(([, alerts]) => alerts.every(({ endsAt }) => endsAt !== null))
  for (const incident of ended) {
    for (const alert of incident[1]) alert.replayed = true
    await archive(store, incident, { mutes: config.findings.mute, now: Date.now(), last: true })
  }
  return ended.map(([id]) => id)
}
