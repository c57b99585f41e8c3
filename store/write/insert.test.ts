import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import { exportChunk, importChunk } from '../backup/transfer.ts'
import { deleteRows } from '../deletion.ts'
import { loadMigrations } from '../schema/migrate.ts'
import { raw, sql } from '../sql.ts'
import { blockOf, makeAttempt, openTestStore, record, rollUp } from '../test/open.ts'
import { AttemptWriter } from './writer.ts'

const time = floorTo(Date.now() - 5 * DAY_MS, HOUR_MS)
let store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

const figuresOf = async (filter) =>
  (await store.figures({ from: time, to: time + 4 * DAY_MS, filter, percentiles: true })).rows[0]
const rowsIn = async (table, service) =>
  (await store.reads.query(sql`SELECT count() AS rows FROM ${raw(table)} FINAL WHERE service = ${service}`))[0].rows

test('of a summary that is sent again as it grows, the largest stands, in any order and under any operation', async () => {
  let run = 0
  const version = fc.record({ folded: fc.integer({ min: 1, max: 50 }), operation: fc.constantFrom('a', '(other)') })
  const property = fc.asyncProperty(fc.array(version, { minLength: 1, maxLength: 4 }), async (versions) => {
    const service = `growing-${run++}`
    const { startUs, traceId, spanId } = makeAttempt({ time: time + 1234 })
    for (const one of versions) await store.writer.write([blockOf([{ startUs, traceId, spanId, service, ...one }])])
    await rollUp(store)
    expect((await figuresOf({ service })).attempts).toBe(Math.max(...versions.map(({ folded }) => folded)))
  })
  await fc.assert(property, { seed: 1, numRuns: 6 })
})

test('summaries that differ in any part of their identity all count, with their versions and durations', async () => {
  const first = { service: 'alike', serviceVersion: '2', time, traceId: '1'.repeat(32), spanId: '1'.repeat(16) }
  const others = [{ time: time + 0.001 }, { traceId: `${'1'.repeat(31)}2` }, { spanId: `2${'1'.repeat(15)}` }]
  await record(store, [
    ...[{}, ...others].map((change) => ({ ...first, ...change, folded: 10, foldedDurationsMs: '20:10' })),
    { service: 'alike', time, folded: 5, attempt: 2 },
  ])
  expect([await rowsIn('folded_successes', 'alike'), await rowsIn('attempts', 'alike')]).toEqual([4, 1])
  expect(await figuresOf({ service: 'alike' })).toMatchObject({ attempts: 45, calls: 40 })
  const { attempts, durationMs } = await figuresOf({ service: 'alike', version: '2' })
  expect([attempts, Math.round(durationMs.p50)]).toEqual([40, 20])
  expect(await store.reads.query(sql`SELECT 1 FROM service_versions WHERE service_version = '2'`)).not.toEqual([])
})

test('a summary that format 5 stored counts once when it is sent again after the upgrade', async () => {
  const stored = blockOf([{ service: 'old', time, folded: 30 }])
  await store.upkeep.insertNative('attempts', [stored.rows])
  const { statements } = (await loadMigrations()).find(({ version }) => version === 11)
  await store.upkeep.command(raw(statements.find(({ text }) => text.startsWith('INSERT')).text))

  const later = blockOf([{ service: 'old', time: time + 2 * DAY_MS, folded: 4 }])
  await new AttemptWriter(store.upkeep).write([stored, later])
  await rollUp(store)
  expect((await figuresOf({ service: 'old' })).attempts).toBe(34)
  expect([await rowsIn('attempts', 'old'), await rowsIn('folded_successes', 'old')]).toEqual([1, 1])
})

test('that summary also counts once when it comes back in the backup of a store that has compacted it', async () => {
  const chunk = { table: 'folded_successes', from: time, to: time + HOUR_MS }
  const [shared, other] = [7, 100].map((folded) => blockOf([{ service: 'moved', time: time + 1500, folded }]))
  await deleteRows(store.upkeep, store.cluster, 'store_state', sql`id = 'foldedSuccessesFrom'`)
  await new AttemptWriter(store.upkeep).write([shared, other])
  const backup = await exportChunk(store, chunk)
  await deleteRows(store.upkeep, store.cluster, chunk.table, sql`service = 'moved'`)

  await store.upkeep.insertNative('attempts', [shared.rows])
  await importChunk(store, chunk, backup)
  await rollUp(store)
  expect((await figuresOf({ service: 'moved' })).attempts).toBe(107)
})

test('both tables of spans have the same columns', async () => {
  const columnsOf = (table) => store.reads.query(sql`DESCRIBE ${raw(table)}`)
  expect(await columnsOf('folded_successes')).toEqual(await columnsOf('attempts'))
})
