import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Database } from '../database.ts'
import { HEARTBEAT_MS, IS_ALIVE, LEASE_MS, sendHeartbeat } from '../leadership.ts'
import { repeat } from '../repeat.ts'
import { sql } from '../sql.ts'

const DUTY = 'migrations'
const LONGEST_PAUSE_MS = 300

type Work = (locked: Database) => Promise<void>

class LockLostError extends Error {}

/**
 * Runs the work while no other process holds the lock, which a process that dies holds until its lease ends.
 * If this process stalls past its own lease, the work's next change is refused, and the work starts again in its turn.
 */
export async function withLock(db: Database, work: Work): Promise<void> {
  // Two that asked at the same moment have both withdrawn, and must not meet again.
  while (!(await tryWithLock(db, work))) await sleep(Math.random() * LONGEST_PAUSE_MS)
}

/** Each process writes its claim before it reads the others', so of two that overlap at least one sees the other. */
async function tryWithLock(db: Database, work: Work): Promise<boolean> {
  const claim = randomUUID()
  const isTaken = async (): Promise<boolean> => {
    const others = await db.query(sql`
      SELECT 1 FROM heartbeats FINAL WHERE duty = ${DUTY} AND process != ${claim} AND ${IS_ALIVE}`)
    return others.length > 0
  }
  if (await isTaken()) return false

  let heldUntil = Infinity
  const ifHeld = (change: () => Promise<void>): Promise<void> =>
    performance.now() > heldUntil ? Promise.reject(new LockLostError()) : change()
  const renew = async (): Promise<void> => {
    const began = performance.now()
    await sendHeartbeat(db, [DUTY], claim, false)
    // A lease that has run out stays lost, since another process may have taken the lock meanwhile.
    if (performance.now() <= heldUntil) heldUntil = began + LEASE_MS - HEARTBEAT_MS
  }
  await renew()
  const renewing = repeat(
    () => renew().then(() => HEARTBEAT_MS),
    () => {},
  )
  try {
    if (await isTaken()) return false
    await work({
      query: (query) => db.query(query),
      command: (statement) => ifHeld(() => db.command(statement)),
      insert: (table, rows) => ifHeld(() => db.insert(table, rows)),
    })
    return true
  } catch (error) {
    if (error instanceof LockLostError) return false
    throw error
  } finally {
    await renewing.stop()
    // If this fails, the lease runs out.
    await sendHeartbeat(db, [DUTY], claim, true).catch(() => {})
  }
}
