import { DAY_MS } from '../model/time.ts'

export interface Retention {
  /** For attempts and the 10-second rollup. */
  attemptsMs: number
  /** For the minute and hour rollups. */
  rollupsMs: number
  maxDiskBytes?: number | undefined
}

/** 13 months, so that any month can be compared with the same one a year before. */
export const DEFAULT_RETENTION: Retention = { attemptsMs: 30 * DAY_MS, rollupsMs: 397 * DAY_MS }
