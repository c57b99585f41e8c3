import { expect, it, onTestFinished } from 'vitest'
import { Table } from './records.ts'
import { sql } from './sql.ts'
import { openTestStore } from './test/open.ts'

it('finds records by their newest version only, in order', async () => {
  const store = await openTestStore()
  onTestFinished(() => store.close())
  const db = store.alerting
  const table = new Table<{ id: string; endsAt: number }>('silences', ({ endsAt }) => ({ ends_ms: endsAt }))
  await table.save(
    db,
    [9, 9, 1, 7].map((endsAt, at) => ({ id: `s${at}`, endsAt })),
  )
  await table.save(db, [
    { id: 's0', endsAt: 2 },
    { id: 's2', endsAt: 8 },
  ])
  expect(await table.find(db, sql`ends_ms > 5 OR ends_ms = 1`, sql`ORDER BY ends_ms LIMIT 2`)).toEqual([
    { id: 's3', endsAt: 7 },
    { id: 's2', endsAt: 8 },
  ])
})

it('replaces a record that another process saved with its clock ahead', async () => {
  const store = await openTestStore()
  onTestFinished(() => store.close())
  const table = new Table<{ id: string; text: string }>('silences')
  const version = (Date.now() + 450 * 86_400_000) * 1000
  await store.reads.insert('silences', [{ id: 'a', version, record: '{"id":"a","text":"old"}' }])
  await table.save(store.reads, [{ id: 'a', text: 'new' }])
  expect(await table.find(store.reads, sql`id = 'a'`)).toEqual([{ id: 'a', text: 'new' }])
})
