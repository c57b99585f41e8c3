import type { OpenAPIHono } from '@hono/zod-openapi'
import { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { except } from 'hono/combine'
import { compress } from 'hono/compress'
import { HTTPException } from 'hono/http-exception'
import { secureHeaders } from 'hono/secure-headers'
import type { Registry } from 'prom-client'
import { ConflictError, DomainError, NotFoundError } from '../model/errors.ts'
import { QueryLimitError, StoreUnavailableError } from '../store/database.ts'
import { denyApi, denyForeignHost, denyForeignPage, isLocalHost, type Tokens } from './access/guard.ts'
import { SESSION_PATH } from './access/routes.ts'
import { dashboardRoutes } from './dashboard.ts'
import { Problem } from './http.ts'

export interface AppOptions {
  tokens: Tokens
  registry: Registry
  /** Absent in a process without the api role. */
  api: OpenAPIHono | undefined
  /** Rejects when this process should get no traffic. */
  checkReady(): Promise<void>
}

const MAX_BODY_BYTES = 1024 * 1024
const GUARDED = /^\/(api\/|metrics$|openapi\.json$)/
const SELF = ["'self'"]
const NONE = ["'none'"]

/** All that a process answers besides OTLP, behind the access rules. */
export function createApp({ tokens, registry, api, checkReady }: AppOptions): Hono {
  const app = new Hono()
  app.get('/healthz', (c) => c.json({ status: 'ok' }))
  app.get('/readyz', async (c) => {
    await checkReady()
    return c.json({ status: 'ready' })
  })

  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: SELF,
        imgSrc: [...SELF, 'data:'],
        objectSrc: NONE,
        baseUri: NONE,
        formAction: SELF,
        frameAncestors: NONE,
      },
      xFrameOptions: 'DENY',
      strictTransportSecurity: false,
    }),
  )
  app.use(async (c, next) => {
    const isOpen = c.req.path === SESSION_PATH || !GUARDED.test(c.req.path)
    const denial = isOpen
      ? ((tokens.apiToken ? undefined : denyForeignHost(c)) ?? denyForeignPage(c))
      : denyApi(c, tokens)
    if (denial) throw new Problem(denial.status, denial.detail)
    if (GUARDED.test(c.req.path)) c.header('cache-control', 'no-store')
    await next()
  })
  app.use(
    bodyLimit({
      maxSize: MAX_BODY_BYTES,
      onError: () => new Problem(413, 'The body is larger than 1 MiB.').toResponse(),
    }),
  )

  // Over loopback, compressing costs more time than it saves.
  app.use(except(isLocalHost, compress()))

  app.get('/metrics', async (c) => c.text(await registry.metrics(), 200, { 'content-type': registry.contentType }))
  if (api) {
    app.route('/', api)
    app.all('/api/*', (c) => c.notFound())
    app.route('/', dashboardRoutes())
  }
  return app
}

export function notFound(path: string, method: string): Response {
  const hint = /^\/v1\/(metrics|logs)$/.test(path) ? 'Retrylens takes traces only.' : 'The routes are in /openapi.json.'
  return new Problem(404, `Nothing in this process answers ${method} at this path. ${hint}`).toResponse()
}

function statusOf(error: DomainError): number {
  if (error instanceof NotFoundError) return 404
  return error instanceof ConflictError ? 409 : 400
}

export function errorResponse(error: Error, onError: (error: unknown) => void): Response {
  if (error instanceof Problem) return error.toResponse()
  if (error instanceof DomainError) return new Problem(statusOf(error), error.message, error.parameter).toResponse()
  if (error instanceof HTTPException) return new Problem(error.status, error.message).toResponse()
  if (error instanceof QueryLimitError) {
    return new Problem(
      422,
      `${error.message} Shorten the range (from, to), add a filter, or use a larger step.`,
      'from',
    ).toResponse()
  }
  onError(error)
  const [status, what] =
    error instanceof StoreUnavailableError ? [503, 'The database cannot do this just now'] : [500, 'Retrylens failed']
  return new Problem(status, `${what}; the service's log has the cause.`).toResponse()
}
