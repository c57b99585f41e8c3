import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { scratchDir } from '../../store/test/open.ts'
import { startTestServer } from '../../store/test/server.ts'
import { outsideProgram } from '../../test/outside.ts'
import { spawnRetrylens, spawnService } from '../../test/service.ts'
import { call } from '../../test/spans.ts'

const scratch = scratchDir()
const folder = join(scratch, 'backup')
const now = Date.now()
let original

async function run(args, env) {
  const { exited, output } = spawnRetrylens(args, env)
  return { code: await exited, output: output() }
}

const answersOf = (service) =>
  Promise.all(
    [
      `rates?from=${now - 30 * 86_400_000}&to=${now}&step=1h`,
      `rates?to=${now}&step=10s`,
      'sequences?correlationId=order',
      'silences',
    ].map((path) => service.get(`/api/v1/${path}`)),
  )

beforeAll(async () => {
  const env = { RETRYLENS_API_TOKEN: 'secret' }
  const service = await spawnService(['--data-dir', join(scratch, 'first')], env)
  await service.send(
    [0, 1, 20].flatMap((days) =>
      call(2, { correlationId: 'order', message: 'é 😀', time: now - days * 86_400_000 - 5000 }),
    ),
  )
  const silenced = await fetch(`${service.url}/api/v1/silences`, {
    method: 'POST',
    headers: { authorization: 'Bearer secret', 'content-type': 'application/json' },
    body: JSON.stringify({ matchers: { service: 'shop' }, duration: '1h', comment: 'moving house' }),
  })
  expect(silenced.ok).toBe(true)
  await vi.waitFor(async () => expect((await answersOf(service))[0].rows).toHaveLength(3), 30_000)
  original = await answersOf(service)

  expect((await run(['backup', folder, '--endpoint', service.url])).output).toMatch(/needs a token/)
  for (let times = 0; times < 2; times++) {
    expect(await run(['backup', folder], { ...env, RETRYLENS_ENDPOINT: service.url })).toEqual({
      code: 0,
      output: expect.stringMatching(/Copied.*Backed up 9 spans/s),
    })
  }
  await service.kill()
})
afterAll(() => rmSync(scratch, { recursive: true }))

async function expectRestored(from, target) {
  for (let times = 0; times < 2; times++) {
    expect(await run(['restore', from, ...target])).toEqual({
      code: 0,
      output: expect.stringMatching(/Loaded.*Restored 9 spans/s),
    })
  }
  const service = await spawnService(target)
  const answers = await answersOf(service).finally(service.kill)
  expect(answers).toEqual(original)
}

test.skipIf(!outsideProgram('python3'))(
  'a backup of the running service moves to a server, and from there back to a data directory',
  async () => {
    const server = await startTestServer(join(scratch, 'server'))
    await expectRestored(folder, ['--clickhouse-url', server.url])
    expect((await run(['backup', join(scratch, 'again'), '--clickhouse-url', server.url])).code).toBe(0)
    await server.close()
    await expectRestored(join(scratch, 'again'), ['--data-dir', join(scratch, 'second')])
  },
)

test('a folder that is no backup, a damaged file and a newer version are each named', async () => {
  const restoring = (from) => run(['restore', from, '--data-dir', join(scratch, 'third')])
  expect((await restoring(scratch)).output).toMatch(/not a backup/)

  const file = readdirSync(folder).find((name) => name.startsWith('attempts.'))
  writeFileSync(join(folder, file), readFileSync(join(folder, file)).subarray(0, 50))
  expect(await restoring(folder)).toEqual({ code: 2, output: expect.stringContaining(`${file} is missing or damaged`) })

  const manifest = join(folder, 'retrylens-backup.json')
  writeFileSync(manifest, readFileSync(manifest, 'utf8').replace('"version": 1,', '"version": 999,'))
  expect((await restoring(folder)).output).toMatch(/newer Retrylens/)
})
