import { createHmac, randomUUID } from 'node:crypto'
import type { Database } from '../../store/database.ts'
import { Table } from '../../store/records.ts'
import { sql } from '../../store/sql.ts'
import { type Access, accessBy, sameSecret, type Tokens } from './tokens.ts'

export const SESSION_COOKIE = 'retrylens_session'
export const SESSION_SECONDS = 7 * 86_400

/** A sign-out through another process takes effect here within this time. */
const RECHECK_MS = 1000

interface Session {
  id: string
  expiresAt: number
  access: Access
}

const endedSessions = new Table<Session>('ended_sessions', ({ expiresAt }) => ({ expires_ms: expiresAt }))

function signed(token: string, expiresAt: number, id: string): string {
  return `${expiresAt}.${id}.${createHmac('sha256', token).update(`session:${expiresAt}:${id}`).digest('base64url')}`
}

/** The dashboard's sign-ins. A cookie proves one without holding the token, and ends when the token changes. */
export class Sessions {
  readonly #db: Database
  readonly #tokens: Tokens
  /** The latest look at the database for each session, by its ID. */
  readonly #checks = new Map<string, { at: number; ended: Promise<boolean> }>()

  constructor(db: Database, tokens: Tokens) {
    this.#db = db
    this.#tokens = tokens
  }

  /** The value of a new session's cookie. */
  begin(token: string): string {
    return signed(token, Date.now() + SESSION_SECONDS * 1000, randomUUID())
  }

  async accessOf(cookie: string | undefined): Promise<Access | undefined> {
    const session = this.#verify(cookie)
    return session && !(await this.#hasEnded(session.id)) ? session.access : undefined
  }

  async end(cookie: string | undefined): Promise<void> {
    const session = this.#verify(cookie)
    if (!session) return
    await endedSessions.save(this.#db, [session])
    this.#checks.delete(session.id)
  }

  #verify(cookie = ''): Session | undefined {
    const [expiry, id = ''] = cookie.split('.')
    const expiresAt = Number(expiry)
    const access = accessBy(this.#tokens, (token) => sameSecret(cookie, signed(token, expiresAt, id)))
    return access && expiresAt > Date.now() ? { id, expiresAt, access } : undefined
  }

  /** A page asks many questions at once, and they share one look. */
  #hasEnded(id: string): Promise<boolean> {
    const now = performance.now()
    for (const [known, { at }] of this.#checks) if (now - at > RECHECK_MS) this.#checks.delete(known)
    const check = this.#checks.get(id) ?? {
      at: now,
      ended: endedSessions.find(this.#db, sql`id = ${id}`).then((found) => found.length > 0),
    }
    this.#checks.set(id, check)
    return check.ended
  }
}
