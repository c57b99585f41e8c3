import type { Browser } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { startTestService, type TestService } from '../../test/service.ts'
import { call } from '../../test/spans.ts'
import { chromiumPath, launchChromium } from './browser.ts'
import { drag, expectAccessible, openTab } from './tab.ts'

const apiToken = 'a-token-for-reading-the-api'

describe.skipIf(!chromiumPath)('a new service with an API token', () => {
  let service: TestService
  let browser: Browser
  const open = (path) =>
    openTab(browser, service.url + path, { extraHTTPHeaders: { authorization: `Bearer ${apiToken}` } })

  beforeAll(async () => {
    ;[service, browser] = await Promise.all([startTestService({ apiToken }), launchChromium()])
  })

  afterAll(async () => {
    await browser?.close()
    await service?.stop()
  })

  test('asks for the token, keeps it from scripts, and returns to the page that was asked for', async () => {
    const page = await openTab(browser, `${service.url}/status`, { expectedErrors: /401/ })
    const signIn = async (token) => {
      await page.getByLabel('API token').fill(token)
      await page.keyboard.press('Enter')
    }
    await signIn('wrong')
    await page.getByRole('alert').getByText('That is not the API token, nor the read-only one.').waitFor()
    await expectAccessible(page)
    await signIn(apiToken)
    await page.getByText('Stored data').waitFor()
    expect(await page.evaluate(() => [document.cookie, localStorage.length])).toEqual(['', 0])

    await page.context().clearCookies()
    await page.getByRole('button', { name: 'Refresh now' }).click()
    await signIn(apiToken)
    await page.getByRole('button', { name: 'Sign out' }).click()
    await page.getByLabel('API token').waitFor()
    await page.reload()
    await page.getByLabel('API token').waitFor()
  })

  test('shows how to connect an application, until the first attempt arrives', async () => {
    const page = await open('/?refresh=5s')
    await page.getByText(`RETRYLENS_ENDPOINT=${service.url}`).waitFor()
    await expectAccessible(page)
    await service.send(call(1))
    await page.getByRole('table', { name: 'Series' }).getByRole('cell', { name: '50%', exact: true }).first().waitFor()
  })

  test('warns above every page when the disk is filling', async () => {
    const use = await service.store.diskUse()
    const { diskUse } = service.store
    service.store.diskUse = async () => ({ ...use, freeBytes: 2 ** 30, growthBytesPerDay: 2 ** 29 })
    const page = await open('/findings')
    await page.getByRole('alert').filter({ hasText: 'full in 2' }).getByRole('link').click()
    await page.getByText('512 MiB').waitFor()
    service.store.diskUse = diskUse
  })

  test('a sequence of 1,000 attempts is folded, unfolds whole, and zooms', async () => {
    await service.send(call(999, { correlationId: 'stubborn', outcome: 'gave_up', stopReason: 'time_budget' }))
    const page = await open('/sequences?id=stubborn')
    await page.getByText('Gave up after 1,000 attempts').waitFor()
    await page.getByRole('button', { name: 'Show 984 more attempts' }).click()
    await expect.poll(() => page.locator('.attempt-row').count(), { timeout: 20_000 }).toBe(1000)
    await page.locator('.call-row button').press('End')
    await page.keyboard.press('Enter')
    await page.locator('.details').getByText('would not have fitted in its time budget').waitFor()
    await drag(page, '.waterfall-axis .track', 0.5, 0.51)
    await expect.poll(() => page.locator('.attempt-row .bar').count(), { timeout: 20_000 }).toBeLessThan(15)
  })

  test('of 5,000 series, one page is drawn and any can be found', async () => {
    const spans = Array.from({ length: 5000 }, (_, index) => ({
      service: `service-${index % 100}`,
      operation: `op-${index}`,
    }))
    await service.send(spans)
    await service.settle()
    const page = await open('/')
    await page.getByText('1 to 20 of 5,001').waitFor()
    await page.getByRole('searchbox', { name: 'Search the series' }).fill('op-4321')
    await page.getByRole('link', { name: 'op-4321' }).click()

    await expect.poll(() => page.title(), { timeout: 20_000 }).toBe('service-21 → payments · op-4321 · Retrylens')
  })
})
