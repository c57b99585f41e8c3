import { real } from '../real.ts'

const MAX_CLOCK_DRIFT_MS = 5
let epochOffset = real.timeOrigin
let driftCheckedAt = Number.NEGATIVE_INFINITY

/** The monotonic clock keeps attempts in order, but stands still while a machine or a serverless function sleeps. */
export function epochMs(monotonicMs: number): number {
  if (Math.abs(monotonicMs - driftCheckedAt) >= 1) {
    driftCheckedAt = monotonicMs
    const offset = real.dateNow() - real.now()
    if (Math.abs(offset - epochOffset) > MAX_CLOCK_DRIFT_MS) epochOffset = offset
  }
  return epochOffset + monotonicMs
}
