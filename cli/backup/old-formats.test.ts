import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../../store/package-root.ts'
import { cutInHalf, spoil } from '../../store/test/harm.ts'
import { scratchDir } from '../../store/test/open.ts'
import { spawnRetrylens, spawnService } from '../../test/service.ts'

const scratch = scratchDir()
afterAll(() => rmSync(scratch, { recursive: true }))

function unpack(archive) {
  const folder = mkdtempSync(join(scratch, archive))
  execFileSync('tar', ['-xzf', packagePath(`test/upgrade/${archive}`), '-C', folder])
  return folder
}

async function run(...args) {
  const { exited, output } = spawnRetrylens(args)
  return { code: await exited, output: output() }
}

async function expectRestoredWhole(backup) {
  const dataDir = `${backup}-restored`
  expect(await run('restore', backup, '--data-dir', dataDir)).toMatchObject({ code: 0 })
  const service = await spawnService(['--data-dir', dataDir, '--retention', '5000w', '--rollup-retention', '5000w'])
  onTestFinished(() => service.kill())
  const answers = JSON.parse(readFileSync(packagePath('test/upgrade/format-5.json'), 'utf8'))
  for (const [path, answer] of Object.entries(answers)) {
    expect(await service.get(`/api/v1/${path}`)).toMatchObject(answer)
  }
  return dataDir
}

test('a backup that version 0.1.0 wrote restores whole', () => expectRestoredWhole(unpack('backup-5.tgz')))

test("backing up a crashed, older version's directory changes none of its data, and takes the journal too", async () => {
  const [dataDir, backup] = [unpack('format-5.tar.gz'), join(scratch, 'backup')]
  // The lock's file names the process that last held it.
  const contents = () =>
    readdirSync(dataDir, { recursive: true, withFileTypes: true }).map((entry) => {
      const path = join(entry.parentPath, entry.name)
      return entry.isFile() && entry.name !== 'status' ? `${path} ${hash('sha256', readFileSync(path))}` : path
    })
  const before = contents()
  expect(await run('backup', backup, '--data-dir', dataDir)).toMatchObject({ code: 0 })
  expect(contents()).toEqual(before)
  expect(JSON.parse(readFileSync(join(backup, 'retrylens-backup.json'), 'utf8')).migrations).toHaveLength(5)

  const inUse = await expectRestoredWhole(backup)
  const refused = await run('backup', backup, '--data-dir', inUse)
  expect(refused).toEqual({ code: 1, output: expect.stringContaining('another Retrylens is using it') })
  expect(refused.output).toContain(inUse)
})

test('what is damaged in a directory is named, and the rest is backed up', async () => {
  const dataDir = unpack('format-5.tar.gz')
  const attempts = join(dataDir, 'clickhouse/data/retrylens/attempts')
  const part = readdirSync(attempts).findLast((name) => /^\d{8}_/.test(name))
  cutInHalf(join(attempts, part, 'data.bin'))
  // In that format a bad record is told from an unfinished one by a whole one after it.
  const journal = join(dataDir, 'journal/b')
  appendFileSync(journal, readFileSync(journal))
  spoil(journal, 0.2, 0xff)
  const { code, output } = await run('backup', join(scratch, 'rest'), '--data-dir', dataDir)
  expect(code).toBe(0)
  expect(output).toMatch(/journal is damaged.*A part of attempts is damaged.*Backed up/s)
})
