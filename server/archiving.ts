import type { Logger } from 'pino'
import type { Alerting } from '../alerting/alerting.ts'
import { Archivist } from '../analytics/incidents/archive.ts'
import type { Store } from '../store/index.ts'
import { type Repeating, repeat } from '../store/repeat.ts'
import type { ConfigHolder } from './config/holder.ts'

const INTERVAL_MS = 3000

/** Keeps the stored analyses of incidents current, in the process that evaluates alerts. */
export function startArchiving(store: Store, alerting: Alerting, config: ConfigHolder, log: Logger): Repeating {
  const archivist = new Archivist(store)
  const warn = (err: unknown): void => log.warn({ err }, 'Could not archive an incident')
  let stopped = false
  const loop = repeat(async () => {
    // Only after an evaluation is it certain that an incident's notifications have all been queued.
    if (!alerting.isUpToDate || (alerting.isIdle && archivist.idle)) return INTERVAL_MS
    return Math.max(await archivist.turn(config.current, warn, () => stopped), INTERVAL_MS)
  }, warn)
  return {
    stop() {
      stopped = true
      return loop.stop()
    },
  }
}
