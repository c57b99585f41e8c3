import type { OpenAPIHono } from '@hono/zod-openapi'
import type { Alerting } from '../../alerting/alerting.ts'
import type { ConfigSource } from '../../alerting/config.ts'
import type { Config } from '../../analytics/config.ts'
import manifest from '../../package.json' with { type: 'json' }
import type { Store } from '../../store/index.ts'
import { sessionRoutes } from '../access/routes.ts'
import type { Sessions } from '../access/sessions.ts'
import type { Tokens } from '../access/tokens.ts'
import { createRouter } from '../http.ts'
import { refuseUnknownParameters } from '../unknown-parameters.ts'
import { alertsRoutes } from './alerts.ts'
import { backupRoutes } from './backup.ts'
import { breakdownRoutes } from './breakdown.ts'
import { compareRoutes } from './compare.ts'
import { coverageRoutes } from './coverage.ts'
import { findingsRoutes } from './findings.ts'
import { incidentsRoutes } from './incidents.ts'
import { mapRoutes } from './map.ts'
import { ratesRoutes } from './rates.ts'
import { sequencesRoutes } from './sequences.ts'
import { settingsRoutes } from './settings.ts'
import { statusRoutes } from './status.ts'
import { versionsRoutes } from './versions.ts'

export interface ApiDeps {
  store: Store
  tokens: Tokens
  sessions: Sessions
  config: ConfigSource<Config>
  alerting: Alerting
  /** Whether this process takes spans too. */
  collects: boolean
}

/** Every route under /api/v1, and the document that describes them. */
export function createApi(deps: ApiDeps): OpenAPIHono {
  const api = createRouter()
  const routes = createRouter()
  routes.route('/', ratesRoutes(deps))
  routes.route('/', versionsRoutes(deps))
  routes.route('/', breakdownRoutes(deps))
  routes.route('/', sequencesRoutes(deps))
  routes.route('/', alertsRoutes(deps))
  routes.route('/', incidentsRoutes(deps))
  routes.route('/', mapRoutes(deps))
  routes.route('/', findingsRoutes(deps))
  routes.route('/', compareRoutes(deps))
  routes.route('/', statusRoutes(deps))
  routes.route('/', coverageRoutes(deps))
  routes.route('/', settingsRoutes(deps))
  routes.route('/', backupRoutes(deps))
  routes.route('/', sessionRoutes(deps))
  refuseUnknownParameters(api, routes)
  api.route('/', routes)

  api.openAPIRegistry.registerComponent('securitySchemes', 'apiToken', { type: 'http', scheme: 'bearer' })
  api.doc31('/openapi.json', {
    openapi: '3.1.0',
    info: { title: 'Retrylens', version: manifest.version, description: manifest.description },
    security: [{ apiToken: [] }],
  })
  return api
}
