import { cpSync, existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { floorTo, HOUR_MS } from '../../model/time.ts'
import { openStore } from '../index.ts'
import { raw, sql } from '../sql.ts'
import { cutInHalf, spoil } from '../test/harm.ts'
import { blockOf, record, rollUp, scratchDir } from '../test/open.ts'
import { advanceWatermark, readWatermarks } from '../watermarks.ts'
import { Journal } from '../write/journal.ts'
import { listParts } from './parts.ts'
import { readDamage } from './record.ts'
import { repair, verify } from './verify.ts'

const SPANS = 21_000
const from = floorTo(Date.now(), HOUR_MS) - 2 * HOUR_MS
const root = scratchDir()
const [sound, dataDir] = [join(root, 'sound'), join(root, 'data')]
const journal = join(dataDir, 'journal')
const spans = (count, first = 0) =>
  Array.from({ length: count }, (_, index) => ({ time: from + (first + index) * 10, traceId: 'e'.repeat(32) }))

let store
let parts
const soundRows = {}
const open = async () => (store = await openStore({ dataDir }))
const close = () => store?.close().finally(() => (store = undefined))

beforeAll(async () => {
  await open()
  await store.upkeep.command(sql`SYSTEM STOP MERGES`)
  await record(store, spans(SPANS))
  parts = await listParts(store.upkeep)
  for (const { table } of parts) [{ rows: soundRows[table] }] = await scan(table)
  await close()
  cpSync(dataDir, sound, { recursive: true, verbatimSymlinks: true })
})
beforeEach(() => {
  rmSync(dataDir, { recursive: true })
  cpSync(sound, dataDir, { recursive: true, verbatimSymlinks: true })
})
afterEach(close)
afterAll(() => rmSync(root, { recursive: true }))

const fileOf = (table, name = 'data.bin') => join(parts.findLast((part) => part.table === table).path, name)
const scan = (table) => store.reads.query(sql`SELECT count() AS rows FROM ${raw(table)} FINAL WHERE NOT ignore(*)`)
const problems = async () => (await verify(store.repairs.db, journal)).problems

async function counted() {
  await rollUp(store)
  const totals = []
  for (const stepMs of [10_000, 60_000, HOUR_MS]) {
    const { rows } = await store.figures({ from, to: from + HOUR_MS, stepMs })
    totals.push(rows.reduce((sum, { attempts }) => sum + attempts, 0))
  }
  expect(new Set(totals).size).toBe(1)
  return totals[0]
}

/** Harms the block before a granule's span IDs. The engine's search for a flipped bit is quick in one so small. */
function spoilStartTimes(granule, mask) {
  const bytes = readFileSync(fileOf('attempts'))
  const ends = []
  for (let at = 0, size = 0; at < bytes.length; at += 16 + size) {
    size = bytes.readUInt32LE(at + 17)
    if (size > 20_000) ends.push(at)
  }
  spoil(fileOf('attempts'), (ends[granule] - 5) / bytes.length, mask)
}

describe('a part of attempts', () => {
  test('with one flipped bit is mended in place, and the query that met it succeeds', async () => {
    spoilStartTimes(0, 0x10)
    await open()
    expect(await scan('attempts')).toEqual([{ rows: SPANS }])
    expect(await readDamage(store.reads)).toMatchObject([{ source: 'attempts', state: 'repaired' }])
    expect(await problems()).toEqual([])
  })

  test('with a spoiled byte loses one granule, says which time, and its rollups go on', async () => {
    spoilStartTimes(1, 0xff)
    await open()
    expect(await scan('attempts')).toEqual([{ rows: SPANS - 8192 }])
    const [damage] = await readDamage(store.reads)
    expect(damage).toMatchObject({ state: 'lost', rows: 8192, range: { from: from + 81_000, to: from + 164_000 } })
    expect(existsSync(damage.setAside)).toBe(true)
    await record(store, spans(1, 2 * SPANS))
    expect(await counted()).toBe(SPANS + 1)
    expect(await problems()).toEqual([])
  })

  test('that is truncated is reported once, with its rows and times, and its rollups stay', async () => {
    cutInHalf(fileOf('attempts'))
    await open()
    await close()
    await open()
    expect(await readDamage(store.reads)).toMatchObject([
      { source: 'attempts', state: 'lost', rows: SPANS, range: { from, to: from + SPANS * 10 - 9 } },
    ])
    expect(await counted()).toBe(SPANS)
  })
})

describe('what is derived is rebuilt', () => {
  const HARMS = {
    'a spoiled byte': (table) => spoil(fileOf(table), 0.5, 0xff),
    'spoiled marks': (table) => spoil(fileOf(table, 'data.cmrk4'), 0.5, 0xff),
    'a truncated file': (table) => cutInHalf(fileOf(table)),
  }
  test.each([
    ['rollup_10s', 'a spoiled byte'],
    ['rollup_10s', 'a truncated file'],
    ['rollup_1m', 'spoiled marks'],
    ['rollup_1h', 'a truncated file'],
    ['dirty_buckets', 'a spoiled byte'],
    ['attempt_index', 'a spoiled byte'],
    ['service_versions', 'a truncated file'],
    ['migrations', 'a spoiled byte'],
  ])('%s with %s', async (table, harm) => {
    HARMS[harm](table)
    await open()
    const [{ rows }] = await scan(table)
    if (table !== 'dirty_buckets' && table !== 'migrations') expect(rows).toBe(soundRows[table])
    expect(await counted()).toBe(SPANS)
    expect(await readDamage(store.reads)).toMatchObject([{ source: table, state: 'repaired' }])
    expect(await problems()).toEqual([])
  })

  test('attempts whose marks were lost are counted all the same', async () => {
    await open()
    await store.upkeep.command(sql`SYSTEM STOP MERGES`)
    await store.writer.write([blockOf(spans(5))])
    const marks = await listParts(store.upkeep, sql`table = 'dirty_buckets'`)
    await close()
    for (const { path } of marks) cutInHalf(join(path, 'data.bin'))
    await open()
    expect(await counted()).toBe(SPANS + 5)
  })

  test('figures whose source has expired are reported, and a lost watermark is put back', async () => {
    await open()
    await record(store, [{ time: from + HOUR_MS }])
    await advanceWatermark(store.upkeep, 'attempts', from + HOUR_MS)
    await store.upkeep.command(
      sql`ALTER TABLE attempts DELETE WHERE toUInt32(start_time) < ${from / 1000 + 3600} SETTINGS mutations_sync = 2`,
    )
    for (const table of ['watermarks', 'rollup_10s']) {
      await store.upkeep.command(sql`SYSTEM STOP MERGES`)
      const harmed = await listParts(store.upkeep, sql`table = ${table}`)
      await close()
      for (const { path } of harmed) cutInHalf(join(path, 'data.bin'))
      await open()
    }
    expect((await readWatermarks(store.reads)).attempts).toBe(from + HOUR_MS)
    expect(await readDamage(store.reads)).toContainEqual(
      expect.objectContaining({
        source: 'rollup_10s',
        state: 'lost',
        range: expect.objectContaining({ to: from + HOUR_MS }),
      }),
    )
    expect((await store.figures({ from, to: from + HOUR_MS })).rows).toMatchObject([{ attempts: SPANS }])
  })
})

describe('the journal', () => {
  const blocks = Array.from({ length: 30 }, (_, index) => blockOf(spans(100, SPANS + index * 1000)))
  async function leave(accepted) {
    const left = await Journal.open(journal, () => Promise.reject(new Error('killed')))
    for (const block of accepted) await left.accept(block)
    await left.close()
  }
  const second = { from: from + 220_000, to: from + 230_000 }

  test.each([
    [
      'a flipped bit in the second record',
      () => spoil(join(journal, 'a'), 1.5 / 30),
      [{ rows: 100, range: second }],
      100,
    ],
    ['one in the last record', () => spoil(join(journal, 'a'), 29.5 / 30), [{ rows: 100 }], 100],
    [
      'the loss of its end',
      () => truncateSync(join(journal, 'a'), (28.5 * (blocks[0].rows.length + 16)) | 0),
      [{ rows: 100 }, { rows: 100 }],
      200,
    ],
    ['a flipped bit in its index', () => spoil(join(journal, 'a.index')), [], 0],
    [
      'a flipped bit, and no index',
      () => [rmSync(join(journal, 'a.index')), spoil(join(journal, 'a'), 1.5 / 30)],
      [{ rows: null }],
      100,
    ],
  ])('with %s loses only what cannot be read, and says so', async (_, harm, reported, lost) => {
    await leave(blocks)
    harm()
    await open()
    expect(await problems()).toHaveLength(reported.length)
    expect(await counted()).toBe(SPANS + 3000 - lost)
    expect(await readDamage(store.reads)).toMatchObject(reported.map((damage) => ({ ...damage, source: 'journal' })))
    expect(await problems()).toEqual([])
  })

  test('sets aside a block that the engine rejects, and goes on', async () => {
    const rejected = { ...blocks[1], rows: Buffer.from(blocks[1].rows) }
    rejected.rows.write('UInt65', rejected.rows.indexOf('UInt64'))
    await leave([blocks[0], rejected, blocks[2]])
    await open()
    await store.intake.flush()
    await store.intake.accept(blocks[3])
    expect(await counted()).toBe(SPANS + 300)
    const [damage, ...others] = await readDamage(store.reads)
    expect([damage, others]).toMatchObject([{ state: 'lost', rows: 100, range: second }, []])
    expect(readFileSync(damage.setAside).includes(rejected.rows)).toBe(true)
  })

  test('sets nothing aside while the tables refuse every block', async () => {
    await open()
    await store.intake.accept(blocks[0])
    await store.upkeep.command(sql`RENAME TABLE attempts TO away`)
    await expect(store.intake.flush()).rejects.toThrow()
    await store.upkeep.command(sql`RENAME TABLE away TO attempts`)
    expect(await counted()).toBe(SPANS + 100)
    expect(await readDamage(store.reads)).toEqual([])
  })

  test('takes a write that a crash tore for no damage', async () => {
    await leave(blocks.slice(0, 2))
    const whole = readFileSync(join(journal, 'a'))
    writeFileSync(join(journal, 'a'), Buffer.concat([whole, whole.subarray(0, 500)]))
    await open()
    expect(await counted()).toBe(SPANS + 200)
    expect(await readDamage(store.reads)).toEqual([])
  })
})

describe('verifying', () => {
  test('finds a rollup that lacks attempts, and the repair rebuilds every tier', async () => {
    await open()
    await store.upkeep.insertNative('attempts', [blockOf(spans(7)).rows])
    expect(await problems()).toMatchObject([{ source: 'rollup_10s', range: { from, to: from + 10_000 } }])
    expect(await repair(store, false)).toHaveLength(1)
    expect([await counted(), await problems()]).toEqual([SPANS + 7, []])
  })

  test('keeps the counts of attempts that have vanished and records the loss, unless told to recount', async () => {
    await open()
    await store.upkeep.command(sql`TRUNCATE TABLE attempts`)
    expect(await problems()).toMatchObject([{ text: expect.stringContaining('21,000 attempts in place of 0') }])
    await repair(store, false)
    expect([await counted(), await problems()]).toEqual([SPANS, []])
    expect(await readDamage(store.reads)).toMatchObject([{ source: 'attempts', rows: SPANS, state: 'lost' }])
    await repair(store, true)
    expect([await counted(), await problems()]).toEqual([0, []])
  })
})
