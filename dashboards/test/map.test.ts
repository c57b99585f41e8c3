import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Browser, Page } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { traffic } from '../../alerting/test/traffic.ts'
import { record, scratchDir } from '../../store/test/open.ts'
import { startTestService, type TestService } from '../../test/service.ts'
import { chromiumPath, DESKTOP, launchChromium, loaded, PHONE } from './browser.ts'
import { MARKUP } from './outage.ts'
import { expectAccessible, openTab, paramsOf } from './tab.ts'

/** 300 services that all use one database, and a chain of three whose last link has been down for two minutes. */
function fleet(now: number) {
  const [from, down] = [now - 600_000, now - 120_000]
  const quiet = Array.from({ length: 300 }, (_, at) =>
    ['postgres', `service-${at * 2 + 1}.internal`].map((dependency) => ({
      service: `service-${at}`,
      dependency,
      time: from,
      folded: 1000 + at,
    })),
  )
  const chain = [
    { service: 'storefront', dependency: 'checkout.prod.svc.cluster.local' },
    { service: 'checkout', dependency: 'payments' },
    { service: 'billing', dependency: 'payments' },
  ].flatMap((edge) => [
    { ...edge, from, to: down, perSecond: 0.5 },
    { ...edge, from: down, to: now, perSecond: 3, failing: 10 },
  ])
  const beside = [
    { service: 'gateway', dependency: 'storefront', time: from, folded: 5000 },
    { service: 'checkout', dependency: MARKUP, time: from, folded: 500 },
  ]
  return [...quiet.flat(), ...beside, ...chain.flatMap(traffic)]
}

async function expectReadable(page: Page): Promise<void> {
  const boxes = await page
    .locator('.map > a')
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()))
  const overlapping = boxes.filter((a) =>
    boxes.some((b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom),
  )
  expect(overlapping).toEqual([])
  expect(Math.min(...boxes.map(({ height }) => height))).toBeGreaterThan(17)
  expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth')).toBe(true)
}

describe.skipIf(!chromiumPath)('the map of 300 services', () => {
  const folder = scratchDir()
  let service: TestService
  let browser: Browser
  let incidentId: string
  const open = (path, options?) => openTab(browser, service.url + path, options)
  const node = (page: Page, name: string) =>
    page.locator('.map-node').filter({ has: page.getByText(name, { exact: true }) })

  beforeAll(async () => {
    const config = join(folder, 'retrylens.yaml')
    const rule = { name: 'storm', signal: 'retry_rate', severity: 'critical', threshold: 0.2, window: '10m', for: '0s' }
    const teams = [{ name: 'orders', services: ['checkout', 'billing'], channels: [] }]
    writeFileSync(config, JSON.stringify({ builtInRules: false, rules: [{ ...rule, noDataAfter: '1h' }], teams }))
    ;[service, browser] = await Promise.all([startTestService({ config }), launchChromium()])
    await record(service.store, fleet(Date.now()))
    await vi.waitFor(
      async () => {
        const { incidents } = await service.get('/api/v1/incidents')
        expect(incidents).toMatchObject([{ alertCount: 3 }])
        incidentId = incidents[0].id
      },
      { timeout: 60_000, interval: 500 },
    )
  })

  afterAll(async () => {
    await browser?.close()
    await service?.stop()
    rmSync(folder, { recursive: true })
  })

  test.each([
    ['light', DESKTOP],
    ['dark', DESKTOP],
    ['light', PHONE],
  ])('opens on the trouble and its neighbours, in the %s theme at %j', async (colorScheme, viewport) => {
    const page = await open('/map', { colorScheme, viewport })
    const names = await page.locator('.map-node > b').allTextContents()
    expect(names.sort()).toEqual(['billing', 'checkout', 'gateway', 'payments', 'storefront', MARKUP].sort())
    expect(await page.locator('.map-label.critical').count()).toBe(3)
    expect(await page.locator('.map-label > b').allTextContents()).toContain('2.56× in all')
    await expectReadable(page)
    await expectAccessible(page)
  })

  test('a label opens its series, and the table has every series for the keyboard', async () => {
    const page = await open('/map')
    await page.getByText('1 to 20 of 605').waitFor()
    const row = page.getByRole('row').filter({ hasText: 'checkout.prod.svc' })
    await row.getByRole('link', { name: 'checkout', exact: true }).press('Enter')
    await page.getByRole('heading', { name: 'Around checkout' }).waitFor()
    await page.locator('.map-label[title^="checkout → payments"]').click()
    await page.waitForURL(/\/series/)
    expect(paramsOf(page)).toMatchObject({ service: 'checkout', dependency: 'payments' })
  })

  test('a dependency of everyone shows a few callers, and counts the rest', async () => {
    const page = await open(`/map?focus=${encodeURIComponent('["","postgres",""]')}`)
    expect(await node(page, 'postgres').textContent()).toContain('+288 callers')
    await expectReadable(page)
    await node(page, 'service-299').click()
    await page.getByRole('heading', { name: 'Around service-299' }).waitFor()
  })

  test('an incident marks its origin and leads to its failed calls, and other pages load no layout', async () => {
    const page = await open('/incidents')
    const layouts = () =>
      page.evaluate("performance.getEntriesByType('resource').filter(({ name }) => /layout/.test(name)).length")
    expect(await layouts()).toBe(0)
    await page.locator(`a[href*="${incidentId}"]`).click()
    await node(page, 'payments').getByText('Likely origin').waitFor()
    expect([await page.locator('.map-node').count(), await layouts()]).toEqual([4, 1])
    await loaded(page)
    await expectAccessible(page)
    await page.getByRole('link', { name: 'All failed calls' }).click()
    await page.getByRole('row').filter({ hasText: 'billing' }).first().waitFor()
    expect(paramsOf(page).outcome).toBe('gave_up')
  })
})
