import { setImmediate as tick } from 'node:timers/promises'
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest'
import { LEASE_MS } from '../leadership.ts'
import { sql } from '../sql.ts'
import { openTestStore } from '../test/open.ts'
import { withLock } from './lock.ts'

let store
beforeAll(async () => {
  store = await openTestStore()
})
afterEach(() => void vi.restoreAllMocks())
afterAll(() => store.close())

test('of those that ask at once, each gets the lock, and never two together', async () => {
  const events: string[] = []
  const work = async (locked) => {
    events.push('begin')
    await locked.command(sql`SELECT sleep(0.05)`)
    events.push('end')
  }
  await Promise.all([store.upkeep, store.alerting, store.reads, store.reads].map((db) => withLock(db, work)))
  expect(events.join(' ')).toBe('begin end begin end begin end begin end')
})

test('work that fails gives the lock back', async () => {
  await expect(withLock(store.upkeep, () => Promise.reject(new Error('broken')))).rejects.toThrow('broken')
  expect(await store.reads.query(sql`SELECT 1 FROM heartbeats FINAL WHERE NOT resigned`)).toEqual([])
})

test('the lock of a process that died is taken once its lease has ended', async () => {
  await store.upkeep.command(sql`
    INSERT INTO heartbeats SELECT 'migrations', 'dead', now64(), now64() + toIntervalMillisecond(500), 0`)
  let leases
  await withLock(store.upkeep, async (locked) => {
    leases = await locked.query(sql`SELECT alive_until < now64() AS ended FROM heartbeats WHERE process = 'dead'`)
  })
  expect(leases).toEqual([{ ended: 1 }])
})

test('a process that stalls past its lease changes nothing more, and starts again', async () => {
  const events: string[] = []
  const now = performance.now.bind(performance)
  await withLock(store.upkeep, async (locked) => {
    if (events.push('begin') === 1) vi.spyOn(performance, 'now').mockImplementation(() => now() + 2 * LEASE_MS)
    await tick()
    await locked.command(sql`SELECT 1`)
    events.push('changed')
  })
  expect(events).toEqual(['begin', 'begin', 'changed'])
})
