import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { spoil } from '../../store/test/harm.ts'
import { scratchDir } from '../../store/test/open.ts'
import { spawnRetrylens, spawnService } from '../service.ts'

const soon = { timeout: 60_000, interval: 200 }

test('damage is found by verify, and the service tells of it everywhere and goes on alerting', async () => {
  const dataDir = scratchDir()
  const verify = async () => {
    const { exited, output } = spawnRetrylens(['verify', '--data-dir', dataDir])
    return [await exited, output()]
  }
  let service = await spawnService(['--data-dir', dataDir])
  onTestFinished(async () => {
    await service.kill()
    rmSync(dataDir, { recursive: true })
  })
  await service.send(Array.from({ length: 100 }, () => ({ service: 'before' })))
  expect(await verify()).toEqual([2, expect.stringContaining('another Retrylens is using it')])
  await service.kill()
  const table = join(dataDir, 'clickhouse/data/retrylens/attempts')
  spoil(
    join(
      table,
      readdirSync(table).find((name) => /^\d/.test(name)),
      'data.bin',
    ),
    0.4,
    0xff,
  )
  expect(await verify()).toEqual([1, expect.stringMatching(/of attempts fails its checksums\. It holds 100 rows from/)])

  service = await spawnService(['--data-dir', dataDir])
  await service.send(
    Array.from({ length: 300 }, () => ({ service: 'after', outcome: 'gave_up', errorClass: 'timeout' })),
  )
  const told = /in the table attempts\. Up to 100 spans from .* to .* could not be saved/
  await expect.poll(async () => (await service.get('/api/v1/alerts')).alerts.length, soon).toBeGreaterThan(0)
  await expect.poll(service.output, soon).toMatch(told)
  expect((await service.get('/api/v1/status')).warnings).toContainEqual({
    kind: 'damage',
    text: expect.stringMatching(told),
  })
  expect(await (await fetch(`${service.url}/metrics`)).text()).toContain('\nretrylens_damage_lost_spans 100\n')
  await service.kill()
  expect(await verify()).toEqual([0, expect.stringMatching(/Up to 100 spans.*nothing is wrong now/s)])
})
