import { randomUUID } from 'node:crypto'
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import { Hono } from 'hono'
import type { Logger } from 'pino'
import { Registry } from 'prom-client'
import { Alerting } from '../alerting/alerting.ts'
import { denyIngest } from '../api/access/guard.ts'
import { isLoopback } from '../api/access/origin.ts'
import { Sessions } from '../api/access/sessions.ts'
import type { Tokens } from '../api/access/tokens.ts'
import { createApp } from '../api/app.ts'
import { errorResponse, notFound } from '../api/errors.ts'
import { createApi } from '../api/routes/index.ts'
import { startCollector } from '../collector/index.ts'
import { openStore, type Store, type StoreOptions } from '../store/index.ts'
import { startUpkeep } from '../store/upkeep.ts'
import { startArchiving } from './archiving.ts'
import { watchClock } from './clock-watch.ts'
import { ConfigHolder } from './config/holder.ts'
import { configReloader } from './config/reload.ts'
import { watchForDamage } from './damage.ts'
import { listen } from './listen.ts'
import { createLog, faultReporter } from './log.ts'
import { registerHealthMetrics } from './metrics/health.ts'
import { scraper } from './metrics/scrape.ts'
import { ROLES, type Role } from './roles.ts'
import { SetupError } from './setup-error.ts'

export interface ServiceOptions extends StoreOptions, Tokens {
  port: number
  host?: string | undefined
  roles?: readonly Role[] | undefined
  /** The YAML file of rules and channels. */
  config?: string | undefined
  maxSeries?: number | undefined
  logLevel?: string | undefined
}

export interface Service {
  url: string
  store: Store
  log: Logger
  config: ConfigHolder
  alerting: Alerting
  /** Reads the configuration file again. A bad one is logged, and the old one stays in force. */
  reload(): void
  /** Finishes the requests in progress, then closes the store. */
  stop(): Promise<void>
}

export async function startService(options: ServiceOptions): Promise<Service> {
  const { host = '127.0.0.1', roles = ROLES } = options
  checkTokens(host, roles, options)
  // A collector needs no API token, and without one nobody on the network reads its /metrics.
  const tokens: Tokens = {
    ingestToken: options.ingestToken,
    readToken: options.readToken,
    apiToken: options.apiToken ?? (isLoopback(host) ? undefined : randomUUID()),
  }
  const log = createLog(options.logLevel ?? 'info')
  const registry = new Registry()
  const config = new ConfigHolder(options.config)
  const reload = configReloader(config, registry, log)

  const listener = await listen(options.port, host)
  /** What has been started, last first. */
  const stops: (() => Promise<void>)[] = []
  let stopping: Promise<void> | undefined
  const stop = (): Promise<void> => {
    stopping ??= (async () => {
      await listener.close()
      for (const stopPart of stops) await stopPart()
    })()
    return stopping
  }

  try {
    const store = await openStore(options)
    stops.unshift(store.close)
    stops.unshift(watchClock(store.clock, log).stop)
    stops.unshift(startUpkeep(store, faultReporter(log, 'upkeep')).stop)
    stops.unshift(watchForDamage(store, log, registry).stop)
    registerHealthMetrics(registry, store)

    const collector = roles.includes('collector')
      ? await startCollector({
          store,
          registry,
          log,
          onError: faultReporter(log, 'collector'),
          deny: (c) => denyIngest(c, tokens),
          maxSeriesPerService: options.maxSeries,
        })
      : undefined
    if (collector) stops.unshift(collector.stop)

    const alerting = new Alerting({ store, config, registry, log, ownUrl: () => listener.url })
    stops.unshift(() => alerting.stop())
    if (roles.includes('alerts')) {
      alerting.start()
      stops.unshift(startArchiving(store, alerting, config, log).stop)
    }

    const sessions = new Sessions(store.alerting, tokens)
    const api = roles.includes('api')
      ? createApi({ store, tokens, sessions, config, alerting, collects: collector !== undefined })
      : undefined
    const scrape = scraper(registry, api && store, faultReporter(log, 'metrics'))

    const checkReady = async (): Promise<void> => {
      await store.ping()
      await collector?.checkReady()
    }
    const onError = faultReporter(log, 'api')
    const app = new Hono<{ Bindings: HttpBindings }>()
    if (collector) app.route('/', collector.routes)
    app.route('/', createApp({ tokens, sessions, scrape, api, checkReady, onError }))
    app.notFound((c) => notFound(c.req.path, c.req.method))
    app.onError((error) => errorResponse(error, onError))
    listener.serve(getRequestListener(app.fetch))
    return { url: listener.url, store, log, config, alerting, reload, stop }
  } catch (error) {
    await stop()
    throw error
  }
}

function checkTokens(host: string, roles: readonly Role[], { ingestToken, apiToken, readToken }: Tokens): void {
  if (readToken !== undefined && (readToken === apiToken || readToken === ingestToken)) {
    throw new SetupError('RETRYLENS_READ_TOKEN must differ from the other tokens, or it would do more than read.')
  }
  if (ingestToken !== undefined && ingestToken === apiToken) {
    throw new SetupError(
      'RETRYLENS_INGEST_TOKEN and RETRYLENS_API_TOKEN must differ, or every application could read all the data.',
    )
  }
  if (isLoopback(host)) return
  const missing = [
    ...(roles.includes('collector') && !ingestToken ? ['RETRYLENS_INGEST_TOKEN'] : []),
    ...(roles.some((role) => role !== 'collector') && !apiToken && !readToken ? ['RETRYLENS_API_TOKEN'] : []),
  ]
  if (missing.length > 0) {
    throw new SetupError(
      `Listening on ${host} opens Retrylens to the network, so set ${missing.join(' and ')} first (to the output of "openssl rand -hex 24", say).`,
    )
  }
}
