import type { Logger } from 'pino'
import { Gauge, type Registry } from 'prom-client'
import type { ConfigHolder } from './holder.ts'

/** Makes the function that reads the file again, and tells the log and the metrics how that went. */
export function configReloader(config: ConfigHolder, registry: Registry, log: Logger): () => void {
  const succeeded = new Gauge({
    name: 'retrylens_config_last_reload_successful',
    help: '0 if the last reload of the configuration was refused.',
    registers: [registry],
  })
  succeeded.set(1)
  return () => {
    config.reload()
    succeeded.set(config.error === null ? 1 : 0)
    if (config.error !== null) log.error(`The configuration was not reloaded:\n${config.error}`)
    else log.info(config.path ? `Reloaded ${config.path}` : 'There is no configuration file to reload')
  }
}
