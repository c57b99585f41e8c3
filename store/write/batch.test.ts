import fc from 'fast-check'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { sql } from '../sql.ts'
import { blockOf, openTestStore } from '../test/open.ts'

let store
beforeAll(async () => {
  store = await openTestStore()
})
afterAll(() => store.close())

async function stored(service, attempts, column) {
  await store.writer.write([blockOf(attempts.map((row, index) => ({ ...row, service, attempt: index })))])
  const rows = await store.reads.query(
    sql`SELECT ${column} AS text FROM attempts WHERE service = ${service} ORDER BY attempt`,
  )
  return rows.map(({ text }) => text)
}

test.each([255, 256, 65_535, 65_536])('%i names in one block each keep their row', async (count) => {
  const names = Array.from({ length: count }, (_, index) => `op-${index}`)
  const attempts = names.map((operation) => ({ operation, traceId: 'e'.repeat(32) }))
  expect(await stored(`names-${count}`, attempts, sql`operation`)).toEqual(names)
})

test('any text is stored as itself, and half an emoji as the replacement character', async () => {
  const unit = fc.constantFrom('a', '\0', '\x7f', '\x80', 'é', '\u0100', '🚀', '\ud83d', 'x'.repeat(63))
  const texts = fc.sample(fc.string({ unit, maxLength: 6 }), { seed: 3, numRuns: 2000 })
  const attempts = texts.map((errorMessage) => ({ errorMessage }))
  expect(await stored('texts', attempts, sql`error_message`)).toEqual(texts.map((text) => text.toWellFormed()))
})
