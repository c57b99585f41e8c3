import type { Context } from 'hono'
import { getCookie } from 'hono/cookie'
import { type Denial, denyForeignHost, denyForeignPage } from './origin.ts'
import { SESSION_COOKIE, type Sessions } from './sessions.ts'
import { type Access, accessBy, needsToken, sameSecret, type Tokens } from './tokens.ts'

/** These take a body, and change nothing. */
const READING_POSTS = /^\/(mcp|api\/v1\/rules\/backtest)$/
const BACKUP = /^\/api\/v1\/backup(\/|$)/

export function denyIngest(c: Context, { ingestToken }: Tokens): Denial | undefined {
  if (ingestToken === undefined) return denyForeignHost(c) ?? denyForeignPage(c)
  return hasBearer(c, ingestToken)
    ? undefined
    : { status: 401, detail: 'Send RETRYLENS_INGEST_TOKEN as "Authorization: Bearer".' }
}

/** What the caller may do with the API, or why it may do nothing. */
export async function identify(c: Context, tokens: Tokens, sessions: Sessions): Promise<Access | Denial> {
  if (!needsToken(tokens)) return denyForeignHost(c) ?? denyForeignPage(c) ?? 'full'
  const byHeader = accessBy(tokens, (token) => hasBearer(c, token))
  if (byHeader) return byHeader
  const byCookie = await sessions.accessOf(getCookie(c, SESSION_COOKIE))
  if (byCookie) return denyForeignPage(c) ?? byCookie
  return {
    status: 401,
    detail: 'Send RETRYLENS_API_TOKEN or RETRYLENS_READ_TOKEN as "Authorization: Bearer", or sign in to the dashboard.',
  }
}

export async function denyApi(c: Context, tokens: Tokens, sessions: Sessions): Promise<Denial | undefined> {
  const access = await identify(c, tokens, sessions)
  if (typeof access !== 'string') return access
  if (access === 'full' || onlyReads(c)) return undefined
  return { status: 403, detail: 'This token only reads. A change or a backup needs RETRYLENS_API_TOKEN.' }
}

function onlyReads({ req: { method, path } }: Context): boolean {
  if (method === 'POST') return READING_POSTS.test(path)
  return (method === 'GET' || method === 'HEAD') && !BACKUP.test(path)
}

function hasBearer(c: Context, token: string): boolean {
  const given = /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1]
  return given !== undefined && sameSecret(given, token)
}
