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
