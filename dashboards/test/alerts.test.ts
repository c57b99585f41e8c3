import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Browser } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { type Receiver, startReceiver } from '../../alerting/notifications/test/receiver.ts'
import { traffic } from '../../alerting/test/traffic.ts'
import { record, scratchDir } from '../../store/test/open.ts'
import { startTestService, type TestService } from '../../test/service.ts'
import { chromiumPath, launchChromium } from './browser.ts'
import { openTab, paramsOf } from './tab.ts'

describe.skipIf(!chromiumPath)('the alert pages', () => {
  const folder = scratchDir()
  let service: TestService
  let browser: Browser
  let receiver: Receiver
  const open = (path, options?) => openTab(browser, service.url + path, options)

  beforeAll(async () => {
    receiver = await startReceiver()
    receiver.statuses['/chat'] = 400
    const config = join(folder, 'retrylens.yaml')
    const channels = [{ name: 'chat', type: 'slack', url: `${receiver.url}/chat` }]
    writeFileSync(config, JSON.stringify({ evaluationInterval: '1s', channels }))
    ;[service, browser] = await Promise.all([startTestService({ config }), launchChromium()])
    const [from, to] = [Date.now() - 60_000, Date.now()]
    const mild = { from: to - 30_000, to, failing: 4, ending: 'recovered', perSecond: 20 } as const
    const callers = ['a', 'b', 'c', 'd'].map((name) => ({ ...mild, service: `mild-${name}` }))
    await record(service.store, [{ service: 'down', from, to, failing: 10 }, ...callers].flatMap(traffic))
    await vi.waitFor(
      async () => {
        expect((await service.get('/api/v1/alerts?state=firing')).alerts).toHaveLength(10)
        expect((await service.get('/api/v1/rules')).channels[0].dropped).toBeGreaterThan(0)
      },
      { timeout: 60_000, interval: 250 },
    )
  })

  afterAll(async () => {
    await browser?.close()
    await service?.stop()
    await receiver?.close()
    rmSync(folder, { recursive: true })
  })

  test('the overview shows the worst alert first, under a banner for a message that was given up', async () => {
    const page = await open('/')
    const firing = page.getByRole('region', { name: '10 alerts firing now' })
    expect(await firing.locator('.item-title').first().textContent()).toMatch(/^down → payments/)
    await page.getByText('notifications to chat were given up').waitFor()
  })

  test('what fires now is counted in a past range too', async () => {
    const page = await open('/alerts?from=now-3h&to=now-2h')
    await page.getByRole('heading', { name: 'Firing now (10)' }).waitFor()
    await page.getByRole('heading', { name: 'Resolved (0)' }).waitFor()
  })

  test('a silence names the field at fault, counts its matches and hints at a wrong rule', async () => {
    const page = await open('/alerts/silences', { expectedErrors: /400/ })
    const create = async (fields: Record<string, string>) => {
      for (const [label, text] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(text)
      await page.getByRole('button', { name: 'Create silence' }).click()
    }
    await create({ Rule: 'retry_rate', Reason: '  ' })
    await page.getByRole('alert').getByText('Reason must not be empty.').waitFor()
    await create({ Reason: 'Known' })
    await page.getByText('Did you mean retry-rate?').waitFor()
    await create({ Service: 'mild-*', Reason: 'Known' })
    await page.getByText('It covers 8 open alerts.').waitFor()
  })

  test("a backtest's result is shown only beside the form that it answers, and its YAML adds a rule", async () => {
    const page = await open('/alerts/rules?from=now-15m', { expectedErrors: /400/ })
    await page.getByRole('link', { name: 'Backtest retry-rate', exact: true }).click()
    const copy = page.getByRole('button', { name: 'Copy YAML' })
    await copy.waitFor()
    await page.getByLabel('Dependency', { exact: true }).fill('payments')
    await copy.waitFor({ state: 'detached' })
    await page.getByRole('combobox', { name: 'Severity' }).selectOption('warning')
    expect(paramsOf(page)).toMatchObject({ dependency: 'payments', severity: 'warning' })
    const yaml = await page.locator('pre', { hasText: 'name: retry-rate-payments' }).textContent()
    expect(yaml).not.toContain('channels')

    await page.getByLabel('Minimum attempts').fill('-1')
    await page.keyboard.press('Enter')
    await page.getByRole('alert').getByText('Minimum attempts must be a whole number, 0 or more.').waitFor()
  })
})
