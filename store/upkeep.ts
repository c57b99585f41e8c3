import { healWatermarks } from './clock/heal.ts'
import { mendShards } from './cluster/mend.ts'
import type { Store } from './index.ts'
import { type Repeating, repeat } from './repeat.ts'
import { Expiry } from './retention.ts'
import { advanceShortcuts } from './rollup/shortcuts.ts'

const SWEEP_EVERY_MS = 60_000
/** Rebuild less often the more it costs. */
const PAUSE_MS = { least: 500, most: 2500, perBusyMs: 15 }
/** Rates must show a span within 5 seconds. One that just misses a round waits for that, the pause and the next. */
const LONGEST_WAIT_MS = 4500

/** Keeps the rollups current and deletes what has expired, in one loop so that the two never race. */
export function startUpkeep(store: Store, onError: (error: unknown) => void): Repeating {
  const { clock } = store
  const expiry = new Expiry(store)
  let nextSweep = 0
  let areShortcutsWhole = false
  return repeat(async () => {
    if (!store.leads('upkeep')) return PAUSE_MS.least
    const began = performance.now()
    if (began >= nextSweep) await mendShards(store.upkeep, store.cluster)
    // Sweeping goes on when these fail, because a full disk may be the very reason.
    await store.intake.flush().catch(onError)
    const caughtUp = await store.rollups.round().catch((error: unknown) => void onError(error))
    const busyMs = performance.now() - began
    if (caughtUp && (!areShortcutsWhole || began >= nextSweep)) {
      // After a failure it waits for the next sweep.
      areShortcutsWhole = (await advanceShortcuts(store.upkeep).catch((error: unknown) => void onError(error))) ?? true
    }
    if (began >= nextSweep) {
      nextSweep = began + SWEEP_EVERY_MS
      await clock.save().catch(onError)
      await healWatermarks(store.upkeep, store.cluster, clock).catch(onError)
      await expiry.sweep(clock.bounds().from, clock.likely())
    }
    if (caughtUp === false) return 0
    const spareMs = LONGEST_WAIT_MS - busyMs - (performance.now() - began)
    return Math.max(PAUSE_MS.least, Math.min(PAUSE_MS.most, busyMs * PAUSE_MS.perBusyMs, spareMs))
  }, onError)
}
