import type { AlertingConfig } from '../alerting/config.ts'
import type { FindingsSettings } from './findings/settings.ts'

/** The whole configuration file, checked and with its defaults. */
export interface Config extends AlertingConfig {
  traceUrl: string | undefined
  findings: FindingsSettings
}
