import type { ConfigSource } from '../../alerting/config.ts'
import type { Config } from '../../analytics/config.ts'
import { ConfigError } from './error.ts'
import { loadConfig, parseConfig } from './load.ts'

export class ConfigHolder implements ConfigSource<Config> {
  readonly path: string | undefined
  current: Config
  error: string | null = null

  /** Throws a ConfigError for a bad file. Without a path, the defaults apply. */
  constructor(path?: string) {
    this.path = path
    this.current = this.#read()
  }

  /** A bad file leaves the old configuration in force. */
  reload(): void {
    try {
      this.current = this.#read()
      this.error = null
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error
      this.error = error.message
    }
  }

  #read(): Config {
    return this.path === undefined ? parseConfig('') : loadConfig(this.path)
  }
}
