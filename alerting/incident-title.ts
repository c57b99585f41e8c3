import { distinct } from '../model/lists.ts'
import { countOf } from '../model/numbers.ts'
import type { Series } from '../model/series.ts'
import { dependencyName, inEnvironment, listOf } from '../model/words.ts'
import type { Signal } from './schema.ts'

/** Gravest first. */
const HEADLINES: Record<Signal, string> = {
  error_rate: 'Failing calls',
  quota_exhausted: 'Retry quota exhausted on calls',
  retry_rate: 'Retry storm on calls',
  retry_rate_jump: 'Rising retries on calls',
  permanent_error_jump: 'Permanent errors on calls',
  quota_low: 'Retry quota low on calls',
}

/** Such as `Failing calls to payments in production, affecting 12 services`. */
export function incidentTitle(alerts: readonly (Series & { signal: Signal })[], origin?: string): string {
  const [, headline] = Object.entries(HEADLINES).find(([signal]) => alerts.some((one) => one.signal === signal)) ?? []
  const services = distinct(alerts.map(({ service }) => service))
  const dependencies = origin === undefined ? distinct(alerts.map(({ dependency }) => dependency)) : [origin]
  const where = `${listOf(dependencies.map(dependencyName))}${inEnvironment(alerts[0]?.environment ?? '')}`
  return `${headline} to ${where}, affecting ${services.length > 2 ? countOf(services.length, 'service') : listOf(services)}`
}
