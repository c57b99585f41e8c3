import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../store/package-root.ts'
import { scratchDir } from '../store/test/open.ts'
import { spawnRetrylens, startTestService } from '../test/service.ts'

test('the tutorial leads from an unchanged app to a Slack message and a look-up', async () => {
  const messages = []
  const slack = createServer(async (request, response) => response.end(messages.push(await text(request)) && 'ok'))
  await once(slack.listen(0, '127.0.0.1'), 'listening')
  const cwd = scratchDir()
  const config = join(cwd, 'retrylens.yaml')
  writeFileSync(config, `channels: [{ name: team-chat, type: slack, url: 'http://127.0.0.1:${slack.address().port}' }]`)
  const service = await startTestService({ config })
  const env = { ...process.env, PORT: '0', OTEL_SERVICE_NAME: 'shop', RETRYLENS_ENDPOINT: service.url }
  const args = ['--require', packagePath('sdk/dist/register.cjs'), packagePath('examples/shop.mjs')]
  const app = spawn(process.execPath, args, { cwd, env })
  onTestFinished(async () => {
    app.kill()
    await service.stop()
    slack.close()
  })
  const [url] = /http\S+/.exec(await once(app.stdout, 'data'))

  writeFileSync(join(cwd, 'payments-down'), '')
  for (let order = 1; order <= 40; order++) await fetch(url, { headers: { 'x-request-id': `order-${order}` } })

  await expect.poll(() => messages.join(), { timeout: 40_000 }).toMatch(/shop.*503/s)
  const lookUp = spawnRetrylens(['sequence', 'order-7', '--endpoint', service.url])
  expect(await lookUp.exited).toBe(0)
  expect(lookUp.output()).toMatch(/1 call, 3 attempts.*POST \/charges.*inferred/s)
})
