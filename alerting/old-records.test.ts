import { expect, it, onTestFinished } from 'vitest'
import type { Database } from '../store/database.ts'
import { sql } from '../store/sql.ts'
import { openTestStore } from '../store/test/open.ts'
import { notificationTable } from './notifications/notification.ts'
import { alertId } from './record.ts'
import { alertsOfIncidents, findAlerts, findIncidentIds, openAlerts, unsettledAlerts } from './stored.ts'

const OLD = 200_000

it('finds the alerts and notifications that matter without reading years of old ones', async () => {
  const store = await openTestStore()
  onTestFinished(() => store.close())
  const now = Date.now()
  const [time, id] = [sql`${now} - (${OLD} - number) * 600000`, sql`leftPad(toString(number), 7, '0')`]
  await store.upkeep.command(sql`
    INSERT INTO alerts (id, version, state, starts_ms, ends_ms, incident_ids, settled, record)
    SELECT ${id} AS id, 1, if(number = ${OLD - 1} AS open, 'firing', 'resolved'), ${time} AS time, if(open, 0, time + 1),
      [id], NOT open, concat('{"id":"', id, '","state":"firing"}') FROM numbers(${OLD})`)
  await store.upkeep.command(sql`
    INSERT INTO notifications (id, version, state, incident_id, tried_ms, record)
    SELECT ${id} AS id, 1, if(number = ${OLD - 1}, 'pending', 'delivered'), id, ${time}, '{}' FROM numbers(${OLD})`)

  // The engine refuses a query that would read more.
  const db: Database = {
    ...store.reads,
    query: (query) => store.reads.query(sql`${query} SETTINGS max_rows_to_read = ${OLD / 4}`),
  } as Database
  const lastHour = { from: now - 3_600_000, to: now, filter: {}, limit: 100 }
  const found = [
    await unsettledAlerts(db),
    await openAlerts(db),
    await findAlerts(db, lastHour),
    await findIncidentIds(db, { ...lastHour, state: 'open' }),
    await alertsOfIncidents(db, ['0000007']),
    await notificationTable.find(db, sql`state = 'pending' OR incident_id IN ['0199990']`),
    await notificationTable.find(db, sql`state = 'pending' OR tried_ms >= ${lastHour.from}`),
  ]
  expect(found.map(({ length }) => length)).toEqual([1, 1, 6, 1, 1, 2, 6])
})

it('gives alerts IDs that sort by time', () => {
  const ids = Array.from({ length: 100 }, (_, at) => alertId(Date.UTC(2026, 0) + at * 1e9, `rule ${at}`))
  expect(ids.toSorted()).toEqual(ids)
})
