import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { openStore } from '../../store/index.ts'
import { sql } from '../../store/sql.ts'
import { scratchDir } from '../../store/test/open.ts'
import { startTestService } from '../../test/service.ts'
import { backUpService, restore } from './run.ts'

test('years of records are copied in shares that fit in memory, and all come back', async () => {
  const scratch = scratchDir()
  onTestFinished(() => rmSync(scratch, { recursive: true }))
  const [folder, dataDir, quiet] = [join(scratch, 'backup'), join(scratch, 'data'), () => {}]
  const service = await startTestService({ roles: ['api'] })
  await service.store.upkeep.command(sql`
    INSERT INTO incident_analyses (id, version, record) SELECT toString(number), 1, repeat('x', 10000) FROM numbers(4000)`)
  expect((await fetch(`${service.url}/api/v1/backup/attempts?shares=2`)).status).toBe(400)
  const { chunks } = await backUpService(folder, { endpoint: service.url }, quiet).finally(service.stop)
  expect(chunks.filter(({ table }) => table === 'incident_analyses')).toHaveLength(3)

  await restore(folder, { dataDir }, quiet)
  const store = await openStore({ dataDir })
  const counted = await store.reads.query(sql`SELECT count() AS rows FROM incident_analyses FINAL`).finally(store.close)
  expect(counted).toEqual([{ rows: 4000 }])
})
