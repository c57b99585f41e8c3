import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import { planBackup } from '../../store/backup/plan.ts'
import { exportChunk } from '../../store/backup/transfer.ts'
import { openStore } from '../../store/index.ts'
import { Expiry } from '../../store/retention.ts'
import { record, scratchDir } from '../../store/test/open.ts'
import { writeBackup } from './folder.ts'
import { restore } from './run.ts'

test('a backup that a deletion overtakes in the middle of a bucket restores that bucket whole', async () => {
  const scratch = scratchDir()
  onTestFinished(() => rmSync(scratch, { recursive: true }))
  const [folder, quiet] = [join(scratch, 'backup'), () => {}]
  const from = floorTo(Date.now() - 40 * DAY_MS, HOUR_MS)

  const source = await openStore({ dataDir: join(scratch, 'source') })
  await record(source, [{ time: from }, { time: from + 4000 }, { time: from + 8000 }])
  async function copy(chunk) {
    if (chunk.table !== 'attempts') return exportChunk(source, chunk)
    const firstHalf = await exportChunk(source, { ...chunk, to: from + 1000 })
    await new Expiry(source).sweep(Date.now())
    return firstHalf
  }
  await writeBackup(folder, await planBackup(source), copy, quiet)
  await source.close()

  const dataDir = join(scratch, 'target')
  await restore(folder, { dataDir }, quiet)
  const target = await openStore({ dataDir })
  const { rows } = await target.figures({ from, to: from + HOUR_MS }).finally(target.close)
  expect(rows).toMatchObject([{ attempts: 3 }])
})
