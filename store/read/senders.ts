import { MINUTE_MS } from '../../model/time.ts'
import type { Database } from '../database.ts'
import { second, sql } from '../sql.ts'

/** A sender that has been silent for longer is forgotten. */
export const SENDER_MEMORY_MS = 5 * MINUTE_MS

/** A sender whose spans are stamped more than 30 seconds from our time. They are stored as stamped. */
export interface SkewedSender {
  environment: string
  service: string
  /** Its host's name, or else its pod, its instance ID or its address. */
  sender: string
  /** Its clock less ours: negative when it is behind, or when its spans are held up for that long on their way. */
  offsetMs: number
  /** No sender of the service has been on time in the last minute before this one was last heard. */
  wholeService: boolean
}

/** Those heard in the last five minutes, by any collector. */
export async function readSkewedSenders(db: Database, now = Date.now()): Promise<SkewedSender[]> {
  const recent = sql`seen BETWEEN ${second(now - SENDER_MEMORY_MS)} AND ${second(now + SENDER_MEMORY_MS)}`
  return db.query(sql`
    SELECT environment, service, sender, offset_ms AS offsetMs, toBool(onTime < toUInt32(seen) - 60) AS wholeService
    FROM (SELECT *, maxIf(toUInt32(seen), offset_ms = 0) OVER (PARTITION BY environment, service) AS onTime
      FROM sender_clocks FINAL WHERE ${recent})
    WHERE offset_ms != 0 ORDER BY environment, service, sender LIMIT 1000`)
}
