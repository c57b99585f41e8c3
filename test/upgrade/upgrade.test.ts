import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { cutInHalf } from '../../store/test/harm.ts'
import { scratchDir } from '../../store/test/open.ts'
import { spawnService } from '../service.ts'

const folder = import.meta.dirname
const formats = readdirSync(folder).filter((name) => name.endsWith('.tar.gz'))
const FOR_EVER = ['--retention', '5000w', '--rollup-retention', '5000w']

async function open(archive, harm = (_dataDir: string) => {}) {
  const dataDir = scratchDir()
  execFileSync('tar', ['-xzf', join(folder, archive), '-C', dataDir])
  harm(dataDir)
  const service = await spawnService(['--data-dir', dataDir, ...FOR_EVER])
  onTestFinished(async () => {
    await service.kill()
    rmSync(dataDir, { recursive: true })
  })
  return service
}

test.each(formats)('the data directory %s opens whole', async (archive) => {
  const service = await open(archive)
  const answers = JSON.parse(readFileSync(join(folder, archive.replace('.tar.gz', '.json')), 'utf8'))
  for (const [path, answer] of Object.entries(answers))
    expect(await service.get(`/api/v1/${path}`)).toMatchObject(answer)
  expect((await service.send([{}])).status).toBe(200)
})

test('a part that was cut short before the upgrade is reported, and its files are kept', async () => {
  const service = await open('format-5.tar.gz', (dataDir) => {
    const attempts = join(dataDir, 'clickhouse/data/retrylens/attempts')
    const part = readdirSync(attempts).findLast((name) => /^\d{8}_/.test(name))
    cutInHalf(join(attempts, part, 'data.bin'))
  })
  await expect
    .poll(service.output, { timeout: 30_000 })
    .toMatch(/found in the table attempts\. Up to \d+ spans? from .* could not be saved/)
  expect(existsSync(join(/"setAside":"(.*?)"/.exec(service.output())[1], 'data.bin'))).toBe(true)
  expect(JSON.stringify(await service.get('/api/v1/backup'))).not.toContain('set_aside')
})
