import { DAY_MS, MINUTE_MS } from '../../model/time.ts'
import type { Store } from '../index.ts'
import { type Repeating, repeat } from '../repeat.ts'
import { sql } from '../sql.ts'
import { listParts, type Part } from './parts.ts'
import type { Damage } from './record.ts'

/** Checking a part cannot be interrupted, so larger ones are left to queries and to `retrylens verify`. */
const MAX_PART_BYTES = 256 * 2 ** 20
/** Most new parts are merged away before this. */
const SETTLED_MS = 10 * MINUTE_MS
const AGAIN_AFTER_MS = 7 * DAY_MS
const LOOK_EVERY_MS = MINUTE_MS
const BUSY_MS = 100
/** It takes at most a twentieth of a core. */
const PAUSE_PER_BUSY_MS = 20

/**
 * Tells of damage, and ends unfinished repairs. In the embedded engine it also checks each part, since a damaged one
 * that no query reads stops its partition's merges. A server's parts are checked when a query fails on them.
 */
export function startPatrol(
  store: Store,
  tell: (damage: Damage) => void,
  onError: (error: unknown) => void,
): Repeating {
  const { repairs } = store
  const startedAt = Date.now()
  let checkedAt = new Map<string, number>()
  let due: Part[] = []
  let nextLook = 0

  async function look(): Promise<void> {
    if (store.mode === 'embedded' && due.length === 0) {
      const parts = await listParts(repairs.db, sql`bytes_on_disk <= ${MAX_PART_BYTES}`)
      const paths = new Set(parts.map(({ path }) => path))
      checkedAt = new Map(
        [...checkedAt].filter(([path, time]) => paths.has(path) && performance.now() - time < AGAIN_AFTER_MS),
      )
      const before = Math.max(startedAt, Date.now() - SETTLED_MS)
      due = parts.filter(({ path, writtenAt }) => writtenAt <= before && !checkedAt.has(path))
    }
    await repairs.finish()
  }

  return repeat(async () => {
    const began = performance.now()
    try {
      if (began >= nextLook && store.leads('upkeep')) {
        nextLook = began + LOOK_EVERY_MS
        await look()
      }
      while (due.length > 0 && performance.now() - began < BUSY_MS) {
        const part = due.shift() as Part
        await repairs.check([part])
        checkedAt.set(part.path, performance.now())
      }
    } finally {
      for (const damage of repairs.takeNews()) tell(damage)
    }
    return Math.min(Math.max(1000, (performance.now() - began) * PAUSE_PER_BUSY_MS), MINUTE_MS)
  }, onError)
}
