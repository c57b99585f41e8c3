import type { Logger } from 'pino'
import { Gauge, type Registry } from 'prom-client'
import type { ConfigHolder } from './holder.ts'
import { configWarnings } from './warnings.ts'

/** Makes the function that reads the file again, and tells the log and the metrics how that went. */
export function configReloader(config: ConfigHolder, registry: Registry, log: Logger): () => void {
  const succeeded = new Gauge({
    name: 'retrylens_config_last_reload_successful',
    help: '0 if the last reload of the configuration was refused.',
    registers: [registry],
  })
  const warn = (): void => {
    for (const warning of configWarnings(config.current)) log.warn(`${config.path}: ${warning}`)
  }
  succeeded.set(1)
  warn()
  return () => {
    config.reload()
    succeeded.set(config.error === null ? 1 : 0)
    if (config.error !== null) log.error(`The configuration was not reloaded:\n${config.error}`)
    else log.info(config.path ? `Reloaded ${config.path}` : 'There is no configuration file to reload')
    if (config.error === null) warn()
  }
}
