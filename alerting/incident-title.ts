import { distinct } from '../model/lists.ts'
import { countOf } from '../model/numbers.ts'
import type { Series } from '../model/series.ts'
import { dependencyName, inEnvironment, listOf } from '../model/words.ts'
import { type Signal, signalOf } from './signals/index.ts'

/** Such as `Failing calls to payments in production, affecting 12 services`. */
export function incidentTitle(alerts: readonly (Series & { signal: Signal })[], origin?: string): string {
  const [gravest] = distinct(alerts.map(({ signal }) => signalOf(signal))).sort((a, b) => b.gravity - a.gravity)
  const services = distinct(alerts.map(({ service }) => service))
  const dependencies = origin === undefined ? distinct(alerts.map(({ dependency }) => dependency)) : [origin]
  const where = `${listOf(dependencies.map(dependencyName))}${inEnvironment(alerts[0]?.environment ?? '')}`
  const callers = services.length > 2 ? countOf(services.length, 'service') : listOf(services)
  return `${gravest?.headline} to ${where}, affecting ${callers}`
}
