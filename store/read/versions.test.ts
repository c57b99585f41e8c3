import { expect, onTestFinished, test } from 'vitest'
import { floorTo, HOUR_MS } from '../../model/time.ts'
import { alterHolder } from '../deletion.ts'
import { sql } from '../sql.ts'
import { openTestStore, record } from '../test/open.ts'
import { backfill } from '../write/reindex.ts'
import { readNewVersions } from './versions.ts'

test('versions that were stored before they were listed are found', async () => {
  const store = await openTestStore()
  onTestFinished(() => store.close())
  const start = floorTo(Date.now() - 5 * HOUR_MS, HOUR_MS)
  const ran = (serviceVersion, hours) => ({ serviceVersion, time: start + hours * HOUR_MS })
  await record(store, [ran('1', 0), ran('2', 2)])
  await store.upkeep.command(sql`${alterHolder('service_versions', store.cluster)} DROP PARTITION ALL`)
  // A return to the first version is no new one.
  await record(store, [ran('2', 3), ran('1', 4)])

  await backfill(store.upkeep, 'service_versions', store.cluster)
  expect(await readNewVersions(store.reads, { from: start, to: Date.now() }, {})).toMatchObject([
    { version: '2', previous: '1', firstSeen: start + 2 * HOUR_MS },
  ])
})
