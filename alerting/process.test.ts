import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Webhook } from 'standardwebhooks'
import { expect, it, onTestFinished } from 'vitest'
import { scratchDir } from '../store/test/open.ts'
import { startTestServer } from '../store/test/server.ts'
import { outsideProgram } from '../test/outside.ts'
import { spawnRetrylens, spawnService } from '../test/service.ts'
import { SECRET, SOON, startReceiver } from './notifications/test/receiver.ts'

function setUp(yaml: string) {
  const folder = scratchDir()
  const path = join(folder, 'retrylens.yaml')
  writeFileSync(path, yaml)
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  const serve = async (where = ['--data-dir', join(folder, 'data')]) => {
    const service = await spawnService([...where, '--config', path], { HOOK_SECRET: SECRET })
    onTestFinished(async () => void (await service.kill('SIGKILL')))
    return service
  }
  return { folder, path, serve }
}

it('delivers once after kill -9 between firing and delivery, and not again after another restart', async () => {
  const receiver = await startReceiver()
  onTestFinished(async () => void (await receiver.close()))
  receiver.statuses['/ops'] = 0
  const { serve } = setUp(`
    evaluationInterval: 200ms
    channels: [{ name: ops, type: webhook, url: '${receiver.url}/ops', secret: '\${HOOK_SECRET}' }]`)

  const first = await serve()
  await first.send([{ outcome: 'gave_up', stopReason: 'quota', errorClass: 'transient' }])
  await expect.poll(() => receiver.tried('/ops').length, SOON).toBeGreaterThan(0)
  const { alerts } = await first.get('/api/v1/alerts')
  expect(alerts).toMatchObject([{ signal: 'quota_exhausted', state: 'firing' }])
  await first.kill('SIGKILL')

  receiver.statuses['/ops'] = 200
  const second = await serve()
  await expect.poll(() => receiver.accepted('/ops').length, SOON).toBe(1)
  expect(await second.kill()).toBe(0)

  const third = await serve()
  const evaluations = async () =>
    /evaluations_total\{result="ok"\} (\d+)/.exec(await (await fetch(`${third.url}/metrics`)).text())
  await expect.poll(async () => Number((await evaluations())?.[1]), SOON).toBeGreaterThan(2)
  expect((await third.get('/api/v1/alerts')).alerts).toMatchObject([{ id: alerts[0].id, state: 'firing' }])
  expect(receiver.accepted('/ops').map(({ body, headers }) => new Webhook(SECRET).verify(body, headers))).toMatchObject(
    [{ type: 'alert.firing', data: { id: alerts[0].id } }],
  )
  expect(new Set(receiver.tried('/ops').map(({ headers }) => headers['webhook-id'])).size).toBe(1)
}, 120_000)

it.skipIf(!outsideProgram('python3'))(
  'pages once from two processes on one database, and the second takes over',
  async () => {
    const receiver = await startReceiver()
    const { folder, serve } = setUp(`
    evaluationInterval: 500ms
    channels: [{ name: ops, type: webhook, url: '${receiver.url}/ops', secret: ${SECRET} }]`)
    const server = await startTestServer(join(folder, 'server'))
    onTestFinished(async () => void (await Promise.all([receiver.close(), server.close()])))
    const stopped = { outcome: 'gave_up', stopReason: 'quota', errorClass: 'transient' }
    const told = () => receiver.tried('/ops').map(({ json }) => json.data.dependency)

    const first = await serve(['--clickhouse-url', server.url])
    await expect.poll(async () => (await first.get('/api/v1/rules')).evaluator.state, SOON).toBe('ok')
    const second = await serve(['--clickhouse-url', server.url])
    await second.send([{ ...stopped, dependency: 'before' }])
    await expect.poll(told, SOON).toEqual(['before'])

    await first.kill()
    await second.send([{ ...stopped, dependency: 'after' }])
    await expect.poll(told, SOON).toEqual(['before', 'after'])
    await second.kill()
  },
  120_000,
)

it('reloads on SIGHUP, and keeps the old rules when the new file is bad', async () => {
  const { path, serve } = setUp('rules:\n  - { name: first, signal: retry_rate }\nbuiltInRules: false')
  const service = await serve()
  const reload = (yaml: string) => {
    writeFileSync(path, yaml)
    service.child.kill('SIGHUP')
    return expect.poll(() => service.get('/api/v1/rules'), SOON)
  }
  const fault = `${path}, line 3: rules[0].signal: must be one of`
  await reload('rules:\n  - name: second\n    signal: retries\n').toMatchObject({
    rules: [{ name: 'first' }],
    evaluator: { configError: expect.stringContaining(fault) },
  })
  for (const args of [
    ['check-config', path],
    ['serve', '--port', '0', '--config', path],
  ]) {
    const command = spawnRetrylens(args)
    expect([await command.exited, command.output().slice(0, fault.length)]).toEqual([1, fault])
  }

  await reload('rules:\n  - { name: second, signal: error_rate }\nbuiltInRules: false').toMatchObject({
    rules: [{ name: 'second' }],
    evaluator: { configError: null },
  })
  const check = spawnRetrylens(['check-config', path])
  expect([await check.exited, check.output()]).toEqual([0, expect.stringContaining('second (critical)')])
})
