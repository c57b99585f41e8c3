import { execFileSync } from 'node:child_process'
import { tmpdir } from 'node:os'
import { expect, onTestFinished, test } from 'vitest'
import { openTestStore } from './test/open.ts'

test.skipIf(process.env.RETRYLENS_TEST_CLICKHOUSE)("the whole disk's use is what df says", async () => {
  const store = await openTestStore()
  onTestFinished(store.close)
  const df = () => {
    const [, , used, free] = execFileSync('df', ['-Pk', tmpdir()], { encoding: 'utf8' }).split('\n')[1].split(/\s+/)
    return Number(used) / (Number(used) + Number(free))
  }
  const { takenBytes, freeBytes } = await store.diskUse()
  // Others write to the disk meanwhile.
  expect(Math.abs(takenBytes / (takenBytes + freeBytes) - df())).toBeLessThan(0.02)
})
