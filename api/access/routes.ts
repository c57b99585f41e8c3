import { createRoute, type OpenAPIHono } from '@hono/zod-openapi'
import { deleteCookie, setCookie } from 'hono/cookie'
import { createRouter, jsonBody, jsonResponses, Problem } from '../http.ts'
import { denyApi, SESSION_COOKIE, sameSecret, sessionValue, type Tokens } from './guard.ts'
import { sessionSchema, signInSchema } from './schema.ts'

export const SESSION_PATH = '/api/v1/session'
const SESSION_SECONDS = 7 * 86_400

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
  summary: 'Exchange the API token for a cookie',
  request: { body: jsonBody(signInSchema) },
})

export function sessionRoutes(tokens: Tokens): OpenAPIHono {
  const { apiToken } = tokens
  const required = apiToken !== undefined
  return createRouter()
    .openapi(readRoute, (c) => c.json({ required, signedIn: denyApi(c, tokens) === undefined }, 200))
    .openapi(signInRoute, (c) => {
      if (!required) return c.json({ required, signedIn: true }, 200)
      if (!sameSecret(c.req.valid('json').token.trim(), apiToken))
        throw new Problem(401, 'That is not the API token.', 'token')
      setCookie(c, SESSION_COOKIE, sessionValue(apiToken, Date.now() + SESSION_SECONDS * 1000), {
        httpOnly: true,
        sameSite: 'Strict',
        // TLS ends at a proxy, so only the page's own origin tells whether it is in use.
        secure: c.req.header('origin')?.startsWith('https:'),
        maxAge: SESSION_SECONDS,
      })
      return c.json({ required, signedIn: true }, 200)
    })
    .openapi(signOutRoute, (c) => {
      deleteCookie(c, SESSION_COOKIE)
      return c.json({ required, signedIn: !required }, 200)
    })
}
