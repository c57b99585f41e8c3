import type { ConfigSource } from '../alerting/config.ts'
import type { Config } from '../analytics/config.ts'
import type { Store } from '../store/index.ts'

/** What a route that only reads needs. */
export interface ReadDeps {
  store: Store
  config: ConfigSource<Config>
}
