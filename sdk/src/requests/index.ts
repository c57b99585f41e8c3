/**
 * Sees retries in the requests themselves. A request is a retry when it is the same request as one that failed, and
 * that failure caused it, or when its headers say so. Whatever is in doubt is a call of its own.
 */
import { settlers } from '../recorder/open.ts'
import { watchAborts } from './aborts.ts'
import { check, dropAllFailures } from './failures.ts'
import { watchHttp } from './http.ts'
import { watchHttp2 } from './http2.ts'
import { undoAll } from './intercept.ts'
import { watchUndici } from './undici.ts'

/** Records the process's HTTP requests. Returns how to stop. */
export function watchRequests(): () => void {
  const settle = (): void => check(0)
  settlers.add(settle)
  return undoAll([
    watchHttp(),
    watchHttp2(),
    watchUndici(),
    watchAborts(),
    dropAllFailures,
    () => void settlers.delete(settle),
  ])
}
