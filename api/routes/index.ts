import type { OpenAPIHono } from '@hono/zod-openapi'
import type { Alerting } from '../../alerting/alerting.ts'
import type { ConfigSource } from '../../alerting/config.ts'
import type { Config } from '../../analytics/config.ts'
import manifest from '../../package.json' with { type: 'json' }
import type { Store } from '../../store/index.ts'
import type { Tokens } from '../access/guard.ts'
import { sessionRoutes } from '../access/routes.ts'
import { withLatestAttempts } from '../fresh.ts'
import { createRouter } from '../http.ts'
import { alertsRoutes } from './alerts.ts'
import { backupRoutes } from './backup.ts'
import { breakdownRoutes } from './breakdown.ts'
import { findingsRoutes } from './findings.ts'
import { incidentsRoutes } from './incidents.ts'
import { ratesRoutes } from './rates.ts'
import { sequencesRoutes } from './sequences.ts'
import { settingsRoutes } from './settings.ts'
import { statusRoutes } from './status.ts'

export interface ApiDeps {
  store: Store
  tokens: Tokens
  config: ConfigSource<Config>
  alerting: Alerting
}

/** Every route under /api/v1, and the document that describes them. */
export function createApi(deps: ApiDeps): OpenAPIHono {
  const api = createRouter()
  for (const name of ['breakdown', 'findings', 'policy', 'timeline'])
    api.use(`/api/v1/${name}`, withLatestAttempts(deps.store))
  api.route('/', ratesRoutes(deps))
  api.route('/', breakdownRoutes(deps))
  api.route('/', sequencesRoutes(deps))
  api.route('/', alertsRoutes(deps))
  api.route('/', incidentsRoutes(deps))
  api.route('/', findingsRoutes(deps))
  api.route('/', statusRoutes(deps))
  api.route('/', settingsRoutes(deps))
  api.route('/', backupRoutes(deps))
  api.route('/', sessionRoutes(deps.tokens))

  api.openAPIRegistry.registerComponent('securitySchemes', 'apiToken', { type: 'http', scheme: 'bearer' })
  api.doc31('/openapi.json', {
    openapi: '3.1.0',
    info: { title: 'Retrylens', version: manifest.version, description: manifest.description },
    security: [{ apiToken: [] }],
  })
  return api
}
