import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS } from '../model/time.ts'
import { planBackup } from './backup/plan.ts'
import { exportChunk, importChunk } from './backup/transfer.ts'
import { healWatermarks } from './clock/heal.ts'
import { readParts } from './disk.ts'
import { readReach } from './reach.ts'
import { readFigures } from './read/figures.ts'
import { Expiry } from './retention.ts'
import { DEFAULT_RETENTION } from './retention-periods.ts'
import { readCoverage } from './rollup/plan.ts'
import { sql } from './sql.ts'
import { blockOf, openTestStore, record } from './test/open.ts'
import { advanceWatermark, readWatermarks } from './watermarks.ts'

let store
beforeEach(async () => {
  store = await openTestStore()
})
afterEach(() => store.close())

const now = floorTo(Date.now() - DAY_MS, DAY_MS) + 12 * HOUR_MS
const daysAgo = (...days) => days.map((day) => ({ time: now - day * DAY_MS }))
const counted = async () => (await store.figures({ from: 0, to: now + DAY_MS })).rows[0].attempts
const stored = async (table = sql`attempts`) =>
  (await store.reads.query(sql`SELECT count() AS rows FROM ${table} FINAL`))[0].rows
const sweep = (retention) => new Expiry({ ...store, retention: { ...DEFAULT_RETENTION, ...retention } }).sweep(now)

test('attempts go after 30 days and rollups after 13 months', async () => {
  await record(store, daysAgo(0, 29, 32, 390, 440))
  await sweep()
  await sweep()
  expect([await stored(), await stored(sql`attempt_index`), await stored(sql`rollup_10s`)]).toEqual([2, 2, 2])
  expect(await counted()).toBe(4)
  expect(await readReach(store.reads, DEFAULT_RETENTION)).toEqual({
    from: floorTo(now - 31 * DAY_MS, DAY_MS),
    isShortened: false,
  })
  const old = await store.figures({ from: now - 33 * DAY_MS, to: now - 32 * DAY_MS + 1, stepMs: 10_000 })
  expect(old).toMatchObject({ stepMs: 60_000, rows: [{ attempts: 1 }] })
})

test('a read that was planned just before a sweep still counts the day that expires', async () => {
  await record(store, daysAgo(32))
  const planned = await readCoverage(store.reads)
  await sweep()
  const query = { from: now - 33 * DAY_MS, to: now, stepMs: HOUR_MS / 2 }
  expect((await readFigures(store.reads, planned, query)).rows).toMatchObject([{ attempts: 1 }])
})

test('a sign-out is remembered until its cookie runs out', async () => {
  const sessions = Object.entries({ over: now - 1, valid: now + 1 }).map(([id, at]) => ({ id, expires_ms: at }))
  await store.upkeep.insert('ended_sessions', sessions)
  await sweep()
  expect(await store.reads.query(sql`SELECT id FROM ended_sessions`)).toEqual([{ id: 'valid' }])
})

test('after the retention is raised, a late span cannot replace a bucket whose attempts are gone', async () => {
  await record(store, daysAgo(40, 40, 40))
  await sweep()
  const before = await readWatermarks(store.reads)
  await sweep({ attemptsMs: 90 * DAY_MS })
  expect(await readWatermarks(store.reads)).toEqual(before)
  await record(store, daysAgo(40))
  expect(await counted()).toBe(3)
})

test('with a disk limit the oldest attempts go first, and rollups stay', async () => {
  const hours = [72, 48, 6, 5, 0]
  await record(
    store,
    hours.flatMap((hour) => Array.from({ length: 2000 }, () => ({ time: now - hour * HOUR_MS }))),
  )
  const { usedBytes } = await readParts(store.reads, store.cluster)
  await sweep({ maxDiskBytes: usedBytes - 20_000 })
  expect(await stored()).toBe(8000)
  // A cluster takes one step a sweep.
  for (let step = 0; step < 3; step++) await sweep({ maxDiskBytes: 1 })
  expect(await stored()).toBe(2000)
  expect(await counted()).toBe(10_000)
  expect((await readWatermarks(store.reads)).attempts).toBe(now - 4 * HOUR_MS)
  expect(await readReach(store.reads, DEFAULT_RETENTION)).toEqual({ from: now - 4 * HOUR_MS, isShortened: true })
})

test('while rollups fail, deleting goes on unless it would take an attempt that is not counted yet', async () => {
  await record(store, daysAgo(50, 40))
  const command = store.upkeep.command.bind(store.upkeep)
  const failing = vi
    .spyOn(store.upkeep, 'command')
    .mockImplementation((statement) =>
      /^\s*INSERT/.test(statement.text) ? Promise.reject(new Error('full')) : command(statement),
    )
  await store.intake.accept(blockOf(daysAgo(40)))
  await sweep({ attemptsMs: 45 * DAY_MS })
  await expect(sweep()).rejects.toThrow('full')
  expect(await stored()).toBe(2)
  failing.mockRestore()
  await sweep()
  expect([await stored(), await counted()]).toEqual([0, 3])
})

test('a step that reaches back past the last 10-second figures is made of minutes', async () => {
  const edge = floorTo(now - 30 * DAY_MS, DAY_MS)
  const stepMs = [70_000, 110_000, 130_000, 170_000].find((step) => edge % step > 0)
  await record(store, [{ time: edge - 1 }, { time: edge }])
  await sweep()
  const { from, rows } = await store.figures({ from: edge, to: edge + HOUR_MS, stepMs })
  expect(rows).toMatchObject([{ attempts: from < edge ? 2 : 1 }])
})

test('a backup leaves out a stray attempt behind the watermark, from which a restore would rebuild its bucket', async () => {
  await record(store, daysAgo(40, 40, 40))
  await sweep()
  await record(store, daysAgo(40))
  const { chunks } = await planBackup(store)
  const files = await Promise.all(chunks.map((chunk) => exportChunk(store, chunk)))
  await store.close()
  store = await openTestStore()
  for (const [index, chunk] of chunks.entries()) await importChunk(store, chunk, files[index])
  expect(await counted()).toBe(3)
})

test('a day is dropped however large it is', async () => {
  await record(store, daysAgo(40, 0))
  const [{ limit }] = await store.upkeep.query(sql`SELECT getSetting('max_partition_size_to_drop') AS limit`)
  await sweep()
  expect([limit, await stored()]).toEqual([0, 1])
})

test('watermarks left in the future come back to the last rollup, which no late span can then replace', async () => {
  await record(store, [{ time: now }, { time: now }])
  await new Expiry(store).sweep(Date.now() + 40 * DAY_MS)
  const future = floorTo(Date.now() + 10 * DAY_MS, DAY_MS)
  for (const name of ['cutoff', 'attempts', 'tenSeconds', 'coarse']) await advanceWatermark(store.upkeep, name, future)
  await store.cutoff.refresh()

  await healWatermarks(store.upkeep, store.cluster, store.clock)
  await store.cutoff.refresh()
  const safe = now + 60_000
  expect(await readWatermarks(store.reads)).toEqual({ cutoff: safe, attempts: safe, tenSeconds: safe, coarse: 0 })
  expect([await store.cutoff.spares(now), await store.cutoff.spares(safe)]).toEqual([false, true])
  expect(store.clock.warnings()).toEqual([expect.stringContaining('Spans are accepted again')])
  await record(store, [{ time: now }, { time: safe }])
  expect(await counted()).toBe(3)
})
