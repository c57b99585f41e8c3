import { syncBuiltinESMExports } from 'node:module'
import promises from 'node:timers/promises'

/** Timers that libraries set for anything but a backoff. */
const NOT_BACKOFF =
  /node:internal|vitest|timed-out|client-h1|Ky\.js|client\.mjs|utils?[\\/](timers|timeout|abort)|fetchWithTimeout|http-handler|HttpClient/

let waits: number[] | undefined

function noted(ms: number | undefined): number | undefined {
  const caller = new Error().stack?.split('\n')[3] ?? ''
  if (!waits || NOT_BACKOFF.test(caller)) return ms
  waits.push(Number(ms ?? 0))
  return 0
}

const [realTimeout, realSleep] = [setTimeout, promises.setTimeout]
globalThis.setTimeout = Object.assign((run, ms, ...rest) => realTimeout(run, noted(ms), ...rest), realTimeout)
promises.setTimeout = (ms, ...rest) => realSleep(noted(ms), ...rest)
syncBuiltinESMExports()

/** The waits that a library asks for during the work. They are cut short, so the result depends on no clock. */
export async function waitsDuring(work: () => Promise<unknown>): Promise<number[]> {
  const asked: number[] = []
  waits = asked
  await work()
  waits = undefined
  return asked
}
