import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { floorTo, HOUR_MS } from '../../model/time.ts'
import { exportChunk, importChunk } from '../backup/transfer.ts'
import { sql } from '../sql.ts'
import { blockOf, makeAttempt, openTestStore, rollUp } from '../test/open.ts'

let store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

const from = floorTo(Date.now(), HOUR_MS) - 2 * HOUR_MS
const range = { from, to: from + HOUR_MS }

/** One attempt as it is first sent, and as it is sent once its outcome is known. */
function versions(service) {
  const { spanId, traceId } = makeAttempt()
  const identity = { service, spanId, traceId, time: from }
  return {
    first: { ...identity, outcome: 'failure', operation: 'guessed' },
    real: { ...identity, outcome: 'gave_up', operation: 'named' },
  }
}

async function expectCorrected(services) {
  await rollUp(store)
  for (const stepMs of [10_000, 60_000, HOUR_MS]) {
    const { rows } = await store.figures({ ...range, stepMs, groupBy: ['service', 'operation'] })
    expect(rows.filter(({ service }) => services.includes(service))).toMatchObject(
      services.toSorted().map((service) => ({ service, operation: 'named', attempts: 1, failed: 1 })),
    )
  }
  expect(await store.reads.query(sql`SELECT outcome FROM attempts FINAL WHERE service IN ${services}`)).toEqual(
    services.map(() => ({ outcome: 'gave_up' })),
  )
}

test('the real outcome stands and counts once, in any order, in one block or many, before and after merging', async () => {
  const block = fc.array(fc.constantFrom('first', 'real'), { maxLength: 3 })
  const histories = fc
    .sample(fc.array(block, { minLength: 4, maxLength: 4 }), { seed: 14, numRuns: 200 })
    .filter((blocks) => blocks.flat().includes('real'))
    .map((blocks, index) => ({ blocks, service: `history-${index}`, ...versions(`history-${index}`) }))
  for (const turn of [0, 1, 2, 3]) {
    await store.intake.accept(
      blockOf(histories.flatMap((history) => history.blocks[turn].map((name) => history[name]))),
    )
    await rollUp(store)
  }
  const services = histories.map(({ service }) => service)
  await expectCorrected(services)

  await store.upkeep.command(
    store.cluster
      ? sql`OPTIMIZE TABLE attempts_local ON CLUSTER ${store.cluster} FINAL`
      : sql`OPTIMIZE TABLE attempts FINAL`,
  )
  await store.intake.accept(blockOf(histories.map(({ first }) => first)))
  await expectCorrected(services)
})

test('restoring a backup from before the correction does not undo it', async () => {
  const { first, real } = versions('restored')
  await store.writer.write([blockOf([first])])
  const chunk = { table: 'attempts', ...range, rows: 1 }
  const backup = await exportChunk(store, chunk)
  await store.writer.write([blockOf([real])])
  await importChunk(store, chunk, backup)
  await expectCorrected(['restored'])
})
