import type { Logger } from 'pino'
import type { Clock } from '../store/clock/clock.ts'
import { type Repeating, repeat } from '../store/repeat.ts'

const TICK_MS = 1000
const TICKS_PER_COMPARISON = 60

/** Keeps the clock's account of time going, and logs each of its warnings once. */
export function watchClock(clock: Clock, log: Logger): Repeating {
  let ticks = 0
  let told: string[] = []
  // A gap that is closing changes its number, and is the same warning.
  const kindOf = (warning: string): string => warning.replace(/\d[\d.,]* ?\w+ ?/g, '')
  return repeat(
    async () => {
      clock.tick()
      // Not awaited, so that time is kept while the database is away. /readyz tells of that.
      if (ticks++ % TICKS_PER_COMPARISON === 0) clock.compare().catch(() => {})
      const warnings = clock.warnings()
      for (const warning of warnings) if (!told.includes(kindOf(warning))) log.warn({ part: 'clock' }, warning)
      told = warnings.map(kindOf)
      return TICK_MS
    },
    (err) => log.warn({ err }, 'Could not check the clock'),
  )
}
