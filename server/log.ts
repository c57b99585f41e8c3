import { scrubLogText } from '@retrylens/sdk/scrub/index'
import { type Logger, pino } from 'pino'

const REPEAT_AFTER_MS = 30_000

export function createLog(level: string): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    process.stderr,
  )
}

/** Logs a part's fault once in a while, with how often it happened: an outage must not also fill the disk with logs. */
export function faultReporter(log: Logger, part: string): (error: unknown) => void {
  let quietUntil = 0
  let times = 0
  return (error) => {
    times++
    if (performance.now() < quietUntil) return
    log.error({ part, times }, scrubLogText(error instanceof Error ? error.message : String(error), 1000))
    log.debug({ part }, scrubLogText(String((error as Error)?.stack), 4000))
    quietUntil = performance.now() + REPEAT_AFTER_MS
    times = 0
  }
}
