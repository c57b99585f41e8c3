import { spawnSync } from 'node:child_process'
import { rmSync, writeFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../../store/test/open.ts'
import { outsideProgram } from '../outside.ts'
import { Senders } from '../senders.ts'
import { spawnService } from '../service.ts'

const unshare = outsideProgram('unshare')
const canMount = unshare && (process.env.CI || spawnSync(unshare, ['-rm', 'true']).status === 0)
const soon = { timeout: 60_000, interval: 200 }

test.skipIf(!canMount)(
  'on a full disk spans are refused and said to be, pages answer, and nothing is lost',
  async () => {
    const folder = scratchDir()
    // The file system exists only for the service, in a namespace that ends with it.
    const mounting = [unshare, '-rm', 'sh', '-c', 'mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"', folder]
    const service = await spawnService(['--data-dir', `${folder}/data`], {}, mounting)
    onTestFinished(async () => {
      await service.kill('SIGKILL')
      rmSync(folder, { recursive: true })
    })
    const filler = `/proc/${service.child.pid}/root${folder}/filler`
    const readiness = async () => (await fetch(`${service.url}/readyz`)).status
    const senders = new Senders('filling', () => service).start(3, 100)
    await senders.untilMoreAcknowledged()

    // Merges give space back, so it is taken again until the service runs out.
    const fill = () => expect(() => writeFileSync(filler, Buffer.alloc(65 * 2 ** 20), { flag: 'a' })).toThrow(/ENOSPC/)
    await expect.poll(() => [fill(), senders.statuses.has(503)][1], soon).toBe(true)
    await expect.poll(() => [fill(), readiness()][1], soon).toBe(503)
    expect((await service.get('/api/v1/rates')).rows).toHaveLength(1)
    expect((await service.get('/api/v1/status')).warnings).toContainEqual({
      kind: 'refused',
      text: expect.stringContaining('could not be stored'),
    })

    rmSync(filler)
    await senders.untilMoreAcknowledged()
    await senders.expectEachCountedOnce()
    expect(await readiness()).toBe(200)
    expect((await service.get('/api/v1/status')).warnings.filter(({ kind }) => kind === 'damage')).toEqual([])
  },
)
