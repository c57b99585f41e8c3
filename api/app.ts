import type { OpenAPIHono } from '@hono/zod-openapi'
import { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { except } from 'hono/combine'
import { compress } from 'hono/compress'
import { secureHeaders } from 'hono/secure-headers'
import { denyApi } from './access/guard.ts'
import { denyForeignHost, denyForeignPage, isLocalHost } from './access/origin.ts'
import { SESSION_PATH } from './access/routes.ts'
import type { Sessions } from './access/sessions.ts'
import { needsToken, type Tokens } from './access/tokens.ts'
import { dashboardRoutes } from './dashboard.ts'
import { Problem } from './http.ts'
import { mcpRoutes } from './mcp/routes.ts'

export interface AppOptions {
  tokens: Tokens
  sessions: Sessions
  /** Answers /metrics. */
  scrape(): Promise<Response>
  /** Absent in a process without the api role. */
  api: OpenAPIHono | undefined
  /** Rejects when this process should get no traffic. */
  checkReady(): Promise<void>
  onError(error: unknown): void
}

const MAX_BODY_BYTES = 1024 * 1024
const GUARDED = /^\/(api\/|metrics$|mcp$|openapi\.json$)/
const SELF = ["'self'"]
const NONE = ["'none'"]

/** All that a process answers besides OTLP, behind the access rules. */
export function createApp({ tokens, sessions, scrape, api, checkReady, onError }: AppOptions): Hono {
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
      ? ((needsToken(tokens) ? undefined : denyForeignHost(c)) ?? denyForeignPage(c))
      : await denyApi(c, tokens, sessions)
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

  app.get('/metrics', async (c) => {
    const { body, headers } = await scrape()
    return c.body(body as ReadableStream, { headers })
  })
  if (api) {
    app.route('/', api)
    app.route('/', mcpRoutes(api, onError))
    app.all('/api/*', (c) => c.notFound())
    app.route('/', dashboardRoutes())
  }
  return app
}
