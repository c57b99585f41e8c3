import { afterAll, beforeAll, expect, test } from 'vitest'
import { floorTo } from '../model/time.ts'
import { attemptRows } from '../store/span-tables.ts'
import { sql } from '../store/sql.ts'
import { startTestService } from '../test/service.ts'

let service
beforeAll(async () => {
  service = await startTestService()
})
afterAll(() => service.stop())

const time = floorTo(Date.now(), 3_600_000) - 2 * 3_600_000

async function figuresOf(name) {
  await service.settle()
  const filter = { service: name }
  return (await service.store.figures({ from: time, to: time + 3_600_000, filter, percentiles: true })).rows[0]
}

test('inferred attempts are stored with their library, and counted in every rollup', async () => {
  const common = { service: 'inferring', time }
  await service.send([
    { ...common, library: 'got', libraryVersion: '14.4.2' },
    { ...common, inferred: true },
    { ...common, inferred: 'true', count: 40 },
  ])
  await service.settle()
  const query = (text) => service.store.reads.query(text)
  expect(
    await query(sql`SELECT library_version, inferred FROM ${attemptRows(sql`service = 'inferring'`)} ORDER BY ALL`),
  ).toEqual([
    { library_version: '', inferred: true },
    { library_version: '', inferred: true },
    { library_version: '14.4.2', inferred: false },
  ])
  for (const table of [sql`rollup_10s`, sql`rollup_1m`, sql`rollup_1h`]) {
    expect(await query(sql`SELECT attempts, inferred FROM ${table} FINAL WHERE service = 'inferring'`)).toEqual([
      { attempts: 42, inferred: 41 },
    ])
  }
})

test("a summary's waits are exact, and its durations count in the percentiles", async () => {
  const common = { service: 'folding', time, attempt: 2 }
  await service.send([
    { ...common, count: 97, waitedMs: 123_456_789, backoffMs: 5, durationsMs: '12.5:60,2e2:37' },
    { ...common, count: 2, backoffMs: 5 },
    ...[1, 2, 3].map(() => ({ ...common, backoffMs: 100, durationMs: 5000 })),
  ])
  const { waitedMs, durationMs } = await figuresOf('folding')
  expect(waitedMs).toBe(123_456_789 + 10 + 300)
  for (const [name, ms] of Object.entries({ p50: 12.5, p95: 200, p99: 5000 }))
    expect(Math.abs(durationMs[name] / ms - 1)).toBeLessThan(0.025)
})

test.each(['fast', '1:2:3', '-1:2', '1:0', '1:1.5', '1:6', '1:2,', ':2'])(
  'the durations %j are ignored with a warning, and the summary still counts',
  async (durationsMs) => {
    const name = `bad ${durationsMs}`
    const response = await service.send([{ service: name, time, count: 5, durationsMs }])
    expect((await response.json()).partialSuccess.errorMessage).toMatch(/retry\.durations_ms must be/)
    expect(await figuresOf(name)).toMatchObject({ attempts: 5, durationMs: null })
  },
)
