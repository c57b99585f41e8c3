import { once } from 'node:events'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { DAY_MS, floorTo, HOUR_MS } from '../../model/time.ts'
import { scratchDir } from '../../store/test/open.ts'
import { spawnRetrylens, spawnService } from '../../test/service.ts'
import { call } from '../../test/spans.ts'

const scratch = scratchDir()
const dataDir = join(scratch, "it's {my} data* é")
let service
beforeAll(async () => {
  service = await spawnService([], { RETRYLENS_DATA_DIR: dataDir, RETRYLENS_API_TOKEN: '', TZ: 'UTC' })
})
afterAll(async () => {
  await service.kill()
  rmSync(scratch, { recursive: true })
})

async function expectRefusal(args, message, env = {}) {
  const { exited, output } = spawnRetrylens(
    ['serve', '--port', '0', '--data-dir', join(scratch, 'other'), ...args],
    env,
  )
  expect(await exited).toBe(1)
  expect(output().trim().split('\n')).toEqual([expect.stringMatching(message)])
}

test('a taken port, and a data directory in use or unwritable, take one sentence', async () => {
  await expectRefusal(['--port', new URL(service.url).port], /already in use.*--port/)
  await expectRefusal(['--data-dir', dataDir], /another Retrylens is using it/)
  mkdirSync(join(scratch, 'taken'))
  writeFileSync(join(scratch, 'taken', 'clickhouse'), '')
  await expectRefusal(['--data-dir', join(scratch, 'taken')], /cannot be written/)
  expect((await service.send([{}])).status).toBe(200)
})

test.each([
  [['--host', '0.0.0.0'], /RETRYLENS_INGEST_TOKEN and RETRYLENS_API_TOKEN/, {}],
  [['--host', '::', '--roles', 'collector'], /set RETRYLENS_INGEST_TOKEN first/, { RETRYLENS_API_TOKEN: 'a' }],
  [['--host', '0.0.0.0', '--roles', 'api'], /set RETRYLENS_API_TOKEN first/, { RETRYLENS_INGEST_TOKEN: 'a' }],
  [[], /must differ/, { RETRYLENS_INGEST_TOKEN: 'a', RETRYLENS_API_TOKEN: 'a' }],
  [['--rollup-retention', '13m'], /an hour or more/, {}],
  [[], /RETRYLENS_MAX_DISK.*with its unit/, { RETRYLENS_MAX_DISK: '20' }],
  [['--roles', 'everything'], /collector, api, alerts/, {}],
  [['--cluster', 'main'], /needs --clickhouse-url/, {}],
  [['--clickhouse-url', 'clickhouse://u:hunter2@127.0.0.1'], /^(?!.*hunter2).*must look like/, {}],
])('%j is refused', expectRefusal)

test('a client that never finishes its headers is dropped', async () => {
  const socket = connect(Number(new URL(service.url).port), '127.0.0.1').setEncoding('utf8')
  socket.write('POST /v1/traces HTTP/1.1\r\n')
  expect((await once(socket, 'data'))[0]).toMatch(/^HTTP\/1.1 408/)
  socket.destroy()
})

test('the answers are the same under another time zone', async () => {
  const midnight = floorTo(Date.now() - DAY_MS, DAY_MS)
  const spansOf = (name) =>
    [-6, -0.1, 0, 0.2, 5.75, 12].flatMap((hour) =>
      call(1, { service: name, time: midnight + hour * HOUR_MS, correlationId: name }),
    )
  const range = `from=${midnight - DAY_MS}&to=${midnight + DAY_MS}`
  async function answers(name) {
    await expect
      .poll(async () => (await service.get(`/api/v1/rates?${range}&service=${name}`)).rows[0].attempts, {
        timeout: 30_000,
      })
      .toBe(12)
    const rates = ['10m', '1h', '1d'].map((step) => service.get(`/api/v1/rates?${range}&service=${name}&step=${step}`))
    const { sequences } = await service.get(`/api/v1/sequences?correlationId=${name}`)
    return [await Promise.all(rates), sequences.map(({ startTime }) => startTime)]
  }
  await service.send(spansOf('utc'))
  const inUtc = await answers('utc')

  await service.kill()
  service = await spawnService(['--data-dir', dataDir], { TZ: 'Asia/Kathmandu' })
  await service.send(spansOf('nepal'))
  expect(await answers('utc')).toEqual(inUtc)
  expect(await answers('nepal')).toEqual(inUtc)
})

test('text that waits on its standard input is not taken for data', async () => {
  const script = join(scratch, 'script.sh')
  writeFileSync(script, 'echo the rest of a piped script\n')
  const piped = await spawnService(['--data-dir', join(scratch, 'piped')], {}, ['sh', '-c', 'exec "$@" < "$0"', script])
  expect((await piped.get('/api/v1/status')).hasData).toBe(false)
  expect(await piped.kill()).toBe(0)
})
