import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { scratchDir } from '../../store/test/open.ts'
import { outsideProgram } from '../../test/outside.ts'
import { MINUTE, startRig } from '../test/rig.ts'
import { SOON, startReceiver } from './test/receiver.ts'

const program = outsideProgram('prometheus-alertmanager', 'alertmanager')

async function startAlertmanager(receiverUrl: string, address = '127.0.0.1:0') {
  const folder = scratchDir()
  const config = {
    route: { receiver: 'mock', group_wait: '0s', group_interval: '1s' },
    receivers: [{ name: 'mock', webhook_configs: [{ url: receiverUrl }] }],
  }
  writeFileSync(join(folder, 'config.yml'), JSON.stringify(config))
  const flags = [`--config.file=${folder}/config.yml`, `--storage.path=${folder}`, `--web.listen-address=${address}`]
  const child = spawn(program as string, [...flags, '--cluster.listen-address='])
  const closed = once(child, 'close')
  const stop = async () => {
    child.kill()
    await closed
    rmSync(folder, { recursive: true, force: true })
  }
  onTestFinished(stop)
  let log = ''
  child.stderr.on('data', (text) => {
    log += text
  })
  const listening = () => /Listening on" address=(\S+)/.exec(log)?.[1]
  await expect.poll(listening, SOON).toBeDefined()
  const active = async () => (await fetch(`http://${listening()}/api/v2/alerts`)).json()
  return { address: listening(), active, stop }
}

it.skipIf(!program)('fires and resolves in a real Alertmanager, and reminds one that has restarted', async () => {
  const [rig, receiver] = [await startRig(), await startReceiver()]
  onTestFinished(async () => {
    await rig.stopEvaluators()
    await Promise.all([rig.stop(), receiver.close()])
  })
  const first = await startAlertmanager(`${receiver.url}/am`)
  const config = `
    channels: [{ name: am, type: alertmanager, url: 'http://${first.address}' }]
    rules: [{ name: errors, signal: error_rate, hold: 10s }]`
  const start = Date.now() - 3 * MINUTE
  await rig.record({ from: start, to: start + MINUTE, failing: 10, environment: 'prod' })
  await rig.evaluator(config).run(start + MINUTE, start + MINUTE)

  const labels = {
    alertname: 'errors',
    severity: 'critical',
    environment: 'prod',
    service: 'shop',
    dependency: 'payments',
  }
  const firing = [{ labels, annotations: { leading_error: 'HTTP 503: Service Unavailable' } }]
  await expect.poll(first.active, SOON).toMatchObject(firing)
  await expect.poll(() => receiver.tried('/am').length, SOON).toBe(1)

  await rig.stopEvaluators()
  await first.stop()
  const second = await startAlertmanager(`${receiver.url}/again`, first.address)
  const evaluator = rig.evaluator(config)
  await evaluator.evaluate()
  await expect.poll(() => receiver.tried('/again').length, SOON).toBe(1)

  await rig.record({ from: start + MINUTE, to: Date.now(), environment: 'prod' })
  await evaluator.evaluate()
  await expect.poll(() => receiver.tried('/again').map(({ json }) => json.status), SOON).toEqual(['firing', 'resolved'])
  expect(await second.active()).toEqual([])
})
