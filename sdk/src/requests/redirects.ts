import { real } from '../real.ts'
import type { Scope } from '../recorder/index.ts'
import { withoutCause } from './causes.ts'
import type { SentRequest } from './sent.ts'

const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308])
/** A client that follows a redirect does so at once. */
const FOLLOW_MS = 500

export const isRedirect = (status: number): boolean => REDIRECT_STATUSES.has(status)

interface Waiting<T> {
  value: T
  scope: Scope
  timer: NodeJS.Timeout
}

function addressOf({ origin, path }: SentRequest, location = ''): string | undefined {
  const base = path.startsWith('/') ? origin + path : path
  return URL.canParse(location, base) ? new URL(location, base).href.split('#', 1)[0] : undefined
}

/** Redirects that may be followed. The request that follows one belongs to the same attempt. */
export class Redirects<T> {
  private readonly byTarget = new Map<string, Waiting<T>[]>()

  /** Returns false if the location leads nowhere. Otherwise `value` is either taken or, in time, passed to `expire`. */
  expect(from: SentRequest, location: string, scope: Scope, value: T, expire: (value: T) => void): boolean {
    const target = addressOf(from, location)
    if (target === undefined) return false
    const giveUp = (): void => {
      this.remove(target, waiting)
      expire(value)
    }
    const timer = withoutCause(() => real.detached(() => real.setTimeout(giveUp, FOLLOW_MS).unref()))
    const waiting = { value, scope, timer }
    const list = this.byTarget.get(target)
    if (list) list.push(waiting)
    else this.byTarget.set(target, [waiting])
    return true
  }

  take(request: SentRequest, scope: Scope): T | undefined {
    const target = this.byTarget.size > 0 ? addressOf(request) : undefined
    if (target === undefined) return undefined
    const waiting = this.byTarget.get(target)?.findLast((each) => each.scope === scope)
    if (waiting) this.remove(target, waiting)
    return waiting?.value
  }

  private remove(target: string, waiting: Waiting<T>): void {
    real.clearTimeout(waiting.timer)
    const list = this.byTarget.get(target) ?? []
    list.splice(list.lastIndexOf(waiting), 1)
    if (list.length === 0) this.byTarget.delete(target)
  }
}
