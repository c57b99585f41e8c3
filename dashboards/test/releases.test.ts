import type { Browser } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { releases } from '../../analytics/compare/test/releases.ts'
import { startTestService, type TestService } from '../../test/service.ts'
import { chromiumPath, launchChromium, loaded, PHONE } from './browser.ts'
import { clipboardOf, expectAccessible, openTab, paramsOf } from './tab.ts'

describe.skipIf(!chromiumPath)('releases and findings in the dashboard', () => {
  let service: TestService
  let browser: Browser
  const open = (path, options?) => openTab(browser, service.url + path, options)
  const BAD_RELEASE = '/compare?service=checkout&baseline=1.0&candidate=2.0'

  beforeAll(async () => {
    ;[service, browser] = await Promise.all([startTestService(), launchChromium()])
    const folded = { service: 'stormy', count: 70, attempt: 2, time: Date.now() - 60_000 }
    await service.send([...releases(Date.now()), folded])
    await service.settle()
  })

  afterAll(async () => {
    await browser?.close()
    await service?.stop()
  })

  test.each([
    ['light, on a desktop', { colorScheme: 'light' }],
    ['dark, on a desktop', { colorScheme: 'dark' }],
    ['dark, on a phone', { colorScheme: 'dark', viewport: PHONE }],
  ])('a bad release is shown accessibly: %s', async (_name, options) => {
    const page = await open(BAD_RELEASE, options)
    expect(await page.getByRole('alert').textContent()).toContain('Worse. checkout 2.0 is worse than 1.0 on payments.')
    const worst = page.getByRole('table', { name: 'Dependencies' }).getByRole('row').nth(1)
    expect(await worst.textContent()).toMatch(/payments.*Worse.*20%was 4.8%/)
    await page.getByRole('region', { name: 'New findings' }).getByText('not idempotent is repeated').waitFor()
    await expectAccessible(page)
    expect(await page.locator('main img').count()).toBe(0)
    expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBe(0)
  })

  test('a recent release is one click from its verdict, and the form asks about any other', async () => {
    const page = await open('/compare')
    await page.getByRole('link', { name: 'checkout 1.1' }).click()
    await page.getByText('retries and fails about as much as 1.0').waitFor()
    await page.getByLabel('Candidate').fill('3.0')
    await page.getByRole('button', { name: 'Compare' }).click()
    await page.getByText('No calls of checkout 3.0 were recorded').waitFor()
    expect(paramsOf(page)).toEqual({ service: 'checkout', baseline: '1.0', candidate: '3.0' })
  })

  test("a finding's setting can be copied", async () => {
    const page = await open('/findings?service=checkout&version=2.0')
    await page.getByRole('button', { name: 'Copy setting' }).first().click()
    expect(await clipboardOf(page)).toBe("shouldRetry: ({ error }) => (error.cause ?? error).code === 'ECONNREFUSED'")
  })

  test('no fault is claimed of retries that could not be read', async () => {
    const page = await open('/findings?service=stormy')
    await loaded(page)
    const text = await page.getByRole('region', { name: 'Most harmful first' }).textContent()
    expect(text).toContain('70 attempts of retried calls arrived only as counts')
    expect(text).not.toContain('No fault')
  })
})
