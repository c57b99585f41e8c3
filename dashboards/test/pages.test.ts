import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import type { Browser } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { scratchDir } from '../../store/test/open.ts'
import { startTestService, type TestService } from '../../test/service.ts'
import { chromiumPath, launchChromium, loaded, PHONE } from './browser.ts'
import { MARKUP, outage } from './outage.ts'
import { clipboardOf, drag, expectAccessible, openTab, paramsOf, paste } from './tab.ts'

describe.skipIf(!chromiumPath)('the dashboard during an outage', () => {
  const folder = scratchDir()
  const channel = createServer((_request, response) => response.end())
  let service: TestService
  let browser: Browser
  let incidentId: string
  const open = (path, options?) => openTab(browser, service.url + path, options)

  beforeAll(async () => {
    await once(channel.listen(0, '127.0.0.1'), 'listening')
    const config = join(folder, 'retrylens.yaml')
    writeFileSync(
      config,
      JSON.stringify({
        evaluationInterval: '2s',
        traceUrl: 'https://jaeger.example.com/trace/{traceId}',
        channels: [{ name: 'ops', type: 'slack', url: `http://127.0.0.1:${channel.address().port}` }],
        builtInRules: false,
        rules: [{ name: 'storm', signal: 'retry_rate', threshold: 0.15, window: '10m', for: '0s', noDataAfter: '1h' }],
      }),
    )
    ;[service, browser] = await Promise.all([startTestService({ config }), launchChromium()])
    await service.send(outage(Date.now()))
    await vi.waitFor(
      async () => {
        const { alerts } = await service.get('/api/v1/alerts?state=firing')
        expect(alerts).toHaveLength(2)
        incidentId = alerts[0].incidentId
        expect((await service.get(`/api/v1/incidents/${incidentId}`)).impact.chain).toHaveLength(2)
      },
      { timeout: 60_000, interval: 250 },
    )
  })

  afterAll(async () => {
    await browser?.close()
    await service?.stop()
    channel.close()
    rmSync(folder, { recursive: true })
  })

  test('three clicks lead from an alert to its incident, to a sequence, to an attempt', async () => {
    const page = await open('/')
    await page.getByRole('region', { name: '2 alerts firing now' }).locator('a.item-title').first().click()
    const chain = page.getByRole('region', { name: 'Origin and chain of calls' })
    await chain.getByRole('listitem').filter({ hasText: 'payments' }).getByText('Origin').waitFor()

    await page.getByRole('region', { name: 'Example sequences' }).getByRole('link').first().click()
    await page.getByRole('alert').getByText('Gave up after 2 attempts').waitFor()
    expect(await page.locator('.call-row').count()).toBe(3)
    expect(await page.locator('.attempt-row').count()).toBe(8)

    await page
      .getByRole('button', { name: /Attempt 2.*Unavailable/ })
      .first()
      .click()
    expect(await page.locator('.details pre').textContent()).toBe(`Unavailable ${MARKUP}`)
    expect(await page.getByRole('link', { name: 'Open trace' }).getAttribute('href')).toMatch(
      /example.com\/trace\/[\da-f]{32}$/,
    )
  })

  test.each([
    ['light, on a desktop', { colorScheme: 'light' }],
    ['dark, on a phone', { colorScheme: 'dark', viewport: PHONE }],
  ])('every page is accessible, fits, and keeps markup as text: %s', { timeout: 180_000 }, async (_name, options) => {
    const page = await open('/nowhere', options)
    const series = '/series?service=checkout&dependency=payments'
    const sequence = `/sequences?id=order-500&call=${(await service.get('/api/v1/sequences?correlationId=order-500')).sequences[1].id}`
    const alerting = ['', '/silences', '/rules', '/backtest?from=now-15m'].map((tab) => `/alerts${tab}`)
    const incidents = ['/incidents', `/incidents/${incidentId}`, '/timeline']
    for (const path of ['/', series, '/sequences', sequence, ...incidents, ...alerting, '/findings', '/status']) {
      await page.goto(service.url + path)
      await loaded(page)
      await expectAccessible(page)
      expect(await page.locator('main img, main script').count(), path).toBe(0)
      expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), path).toBe(0)
    }
    const sections = page.getByRole('navigation', { name: 'Sections' })
    expect(await sections.evaluate((tabs) => tabs.scrollWidth - tabs.clientWidth), 'tabs cut off').toBe(0)
  })

  test('the series table starts worst first, and its order and search survive a reload', async () => {
    const page = await open('/')
    const names = () => page.getByRole('table', { name: 'Series' }).getByRole('link').allTextContents()
    expect(await names()).toEqual([
      expect.stringContaining('payments'),
      expect.stringContaining('order'),
      expect.stringContaining(MARKUP),
    ])
    await page.getByRole('button', { name: 'Failed', exact: true }).last().click()
    await page.getByRole('button', { name: 'Failed', exact: true }).last().click()
    await page.getByRole('searchbox', { name: 'Search the series' }).fill('storefront')
    await page.reload()
    await loaded(page)
    expect(await names()).toEqual([expect.stringContaining(MARKUP), expect.stringContaining('order')])
  })

  test('a filter narrows the page, and stays in the URL', async () => {
    const page = await open('/')
    await page.getByRole('combobox', { name: 'Dependency' }).selectOption('search')
    await page.getByText('No alert is firing now.').waitFor()
    await loaded(page)
    expect(await page.getByRole('table', { name: 'Series' }).getByRole('link').count()).toBe(1)
    expect(paramsOf(page)).toEqual({ dependency: 'search' })
  })

  test('dragging across a chart zooms, and Back undoes it', async () => {
    const page = await open('/?from=now-30m')
    await drag(page, '.u-over', 0.7, 0.9)
    await page.waitForURL(/[?&]to=/)
    const { from, to } = paramsOf(page)
    expect((Date.parse(to) - Date.parse(from)) / 60_000).toBeCloseTo(6, 0)
    await page.goBack()
    await page.getByRole('button', { name: 'Last 30 minutes' }).waitFor()
  })

  test('a typed range is read in the stated zone, and a wrong one is explained', async () => {
    const page = await open('/')
    await page.getByText('Times are in Asia/Tokyo (GMT+9)').waitFor()
    await page.keyboard.press('t')
    await page.getByLabel('From (GMT+9)').fill('last tuesday')
    await page.keyboard.press('Enter')
    await page.getByRole('alert').getByText('From is not a time').waitFor()
    await expectAccessible(page)
    await page.getByLabel('From (GMT+9)').fill('2025-03-01 09:00')
    await page.getByLabel('To (GMT+9)').fill('2025-03-01 10:00')
    await page.keyboard.press('Enter')
    await page.getByLabel('Time zone').selectOption('UTC')
    await page.getByRole('button', { name: '2025-03-01 00:00:00 to 01:00:00' }).waitFor()
    await page.getByRole('link', { name: 'Findings' }).click()
    expect(paramsOf(page)).toEqual({ from: '2025-03-01T00:00:00.000Z', to: '2025-03-01T01:00:00.000Z', tz: 'utc' })
  })

  test('the keyboard reads a chart, changes page and walks a waterfall', async () => {
    const page = await open('/?from=now-15m')
    const chart = page.getByRole('slider', { name: 'Chart: Retry rate' })
    await chart.press('Home')
    await chart.press('Shift+ArrowRight')
    await expect.poll(() => chart.getAttribute('aria-valuenow'), { timeout: 20_000 }).toBe('10')
    await page.keyboard.type('gi')
    await page.getByRole('heading', { name: 'Incidents' }).waitFor()
    await page.keyboard.type('/order-500\n')
    await page.locator('.call-row button').first().press('ArrowDown')
    await page.keyboard.press('Enter')
    await page.locator('.details').getByText('502', { exact: true }).waitFor()
  })

  test('an ID pasted anywhere opens its waterfall, and an unknown one says so', async () => {
    const page = await open('/findings')
    const [{ traceId }] = (await service.get('/api/v1/sequences?correlationId=order-510')).sequences
    await paste(page, `00-${traceId}-00f067aa0ba902b7-01`)
    await page.getByRole('region', { name: 'Waterfall' }).waitFor()
    await paste(page, 'a&b=#c')
    await page.getByText('No sequence has this ID').waitFor()
    expect(await page.locator('h1').textContent()).toBe('a&b=#c')
  })

  test('a note joins the timeline and the copied report', async () => {
    const page = await open(`/incidents/${incidentId}`)
    await page.getByLabel('What did you see or do?').fill('Rolled back')
    await page.getByRole('button', { name: 'Add note' }).click()
    await page.getByRole('region', { name: 'Timeline' }).getByText('Rolled back').waitFor()
    await page.locator('pre').getByText('Rolled back').waitFor({ state: 'attached' })
    await page.getByRole('button', { name: 'Copy report' }).click()
    expect(await clipboardOf(page)).toContain('Rolled back')
    page.once('dialog', (dialog) => dialog.accept())
    await page.getByRole('button', { name: 'Delete note' }).click()
    await page.getByRole('region', { name: 'Timeline' }).getByText('Rolled back').waitFor({ state: 'detached' })
  })

  test('an alert is silenced from its row, and only that alert', async () => {
    const page = await open('/alerts')
    await page.getByRole('link', { name: 'Silence', exact: true }).first().click()
    await page.getByLabel('Reason').fill('Known outage')
    await page.getByRole('button', { name: 'Create silence' }).click()
    await page.getByRole('button', { name: 'End now' }).waitFor()
    const silenced = async () =>
      (await service.get('/api/v1/alerts')).alerts.filter((alert) => alert.silencedBy.length > 0)
    await expect.poll(silenced, { timeout: 20_000 }).toHaveLength(1)
    await page.getByRole('button', { name: 'End now' }).click()
    await page.getByText('Expired').waitFor()
  })

  test('a channel is tested, and a rule is tuned by backtest and copied as YAML', async () => {
    const page = await open('/alerts/rules?from=now-15m', { expectedErrors: /400/ })
    await page.getByRole('button', { name: 'Send a test' }).click()
    await page.getByText('The test was delivered.').waitFor()
    await page.getByRole('link', { name: 'Backtest storm' }).click()
    await page.getByText('The draft would be firing').waitFor()
    await page.getByLabel('Threshold', { exact: true }).fill('lots')
    await page.keyboard.press('Enter')
    await page.getByRole('alert').getByText('threshold').waitFor()
    await page.getByLabel('Threshold', { exact: true }).fill('35%')
    await page.getByRole('button', { name: 'Run backtest' }).click()
    await page.getByText('Threshold 35%').waitFor()
    await page.getByRole('button', { name: 'Copy YAML' }).click()
    expect(await clipboardOf(page)).toContain('threshold: 0.35')
  })

  test('the what-if replays the recorded calls with fewer attempts', async () => {
    const page = await open('/series?service=checkout&dependency=payments')
    await page.getByLabel('Attempts at most').fill('2')
    await page.getByRole('button', { name: 'Replay' }).click()
    await loaded(page)
    expect(await page.getByRole('row', { name: 'With 2 attempts' }).textContent()).toContain('50% fewer')
  })

  test('without the service, figures stay but are marked as old, and come back by themselves', async () => {
    const page = await open('/?refresh=5s', { expectedErrors: /ERR_INTERNET_DISCONNECTED/ })
    await page.context().setOffline(true)
    await page.keyboard.press('r')
    const stale = page.getByRole('region', { name: 'Series' }).getByText('The service cannot be reached. This is as of')
    await stale.waitFor()
    expect(await page.getByRole('table', { name: 'Series' }).getByRole('link').count()).toBe(3)
    await page.context().setOffline(false)
    await stale.waitFor({ state: 'detached' })
  })

  test('a chosen theme outlasts a reload', async () => {
    const page = await open('/status', { colorScheme: 'light' })
    await page.getByRole('button', { name: 'Use the dark theme' }).click()
    await page.reload()
    await page.getByRole('button', { name: 'Use the light theme' }).waitFor()
    expect(await page.locator('html').getAttribute('data-theme')).toBe('dark')
  })
})
