import type { MiddlewareHandler } from 'hono'
import type { Store } from '../store/index.ts'

/** Brings what was acknowledged into the tables. On a full disk that fails, and reading must go on all the same. */
export function catchUp(store: Store): Promise<void> {
  return store.intake.flush().catch(() => {})
}

/** For routes that read a range of attempts, as opposed to rollups. */
export function withLatestAttempts(store: Store): MiddlewareHandler {
  return (_, next) => catchUp(store).then(next)
}
