import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import { createRouter, jsonBody, jsonResponses, Problem } from '../http.ts'
import { identify } from './guard.ts'
import { type Session, sessionSchema, signInSchema } from './schema.ts'
import { SESSION_COOKIE, SESSION_SECONDS, type Sessions } from './sessions.ts'
import { type Access, accessBy, needsToken, sameSecret, type Tokens } from './tokens.ts'

export const SESSION_PATH = '/api/v1/session'

const common = {
  path: SESSION_PATH,
  tags: ['Service'],
  security: [],
  responses: jsonResponses(sessionSchema, 'The session.'),
}
const readRoute = createRoute({ ...common, method: 'get', summary: 'Whether the dashboard must sign in' })
const signOutRoute = createRoute({ ...common, method: 'delete', summary: 'Sign out of the dashboard' })
const signInRoute = createRoute({
  ...common,
  method: 'post',
  summary: 'Exchange a token for a cookie',
  request: { body: jsonBody(signInSchema) },
})

export function sessionRoutes({ tokens, sessions }: { tokens: Tokens; sessions: Sessions }): OpenAPIHono {
  const required = needsToken(tokens)
  const view = (access: Access | undefined): Session => ({
    required,
    signedIn: access !== undefined,
    readOnly: access === 'read',
  })
  return createRouter()
    .openapi(readRoute, async (c) => {
      const access = await identify(c, tokens, sessions)
      return c.json(view(typeof access === 'string' ? access : undefined), 200)
    })
    .openapi(signInRoute, (c) => {
      if (!required) return c.json(view('full'), 200)
      const given = c.req.valid('json').token.trim()
      const access = accessBy(tokens, (token) => sameSecret(given, token))
      if (!access) throw new Problem(401, 'That is not the API token, nor the read-only one.', 'token')
      setCookie(c, SESSION_COOKIE, sessions.begin(given), {
        httpOnly: true,
        sameSite: 'Strict',
        // TLS ends at a proxy, so only the page's own origin tells whether it is in use.
        secure: c.req.header('origin')?.startsWith('https:'),
        maxAge: SESSION_SECONDS,
      })
      return c.json(view(access), 200)
    })
    .openapi(signOutRoute, async (c) => {
      await sessions.end(getCookie(c, SESSION_COOKIE))
      deleteCookie(c, SESSION_COOKIE)
      return c.json(view(required ? undefined : 'full'), 200)
    })
}
