import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { record, scratchDir } from '../../store/test/open.ts'
import { startTestService } from '../../test/service.ts'
import { chromiumPath, launchChromium } from './browser.ts'
import { expectAccessible, openTab, paramsOf } from './tab.ts'

describe.skipIf(!chromiumPath)('teams in the dashboard', () => {
  const folder = scratchDir()
  let service
  let browser
  const linksOf = (page, name) => () =>
    page.getByRole('table', { name, exact: true }).getByRole('link').allTextContents()
  const soon = (read) => expect.poll(read, { timeout: 20_000 })

  beforeAll(async () => {
    const config = join(folder, 'retrylens.yaml')
    writeFileSync(config, "teams: [{ name: web, services: [shop] }, { name: payments, services: ['pay-*'] }]")
    ;[service, browser] = await Promise.all([startTestService({ config }), launchChromium()])
    const time = Date.now() - 600_000
    const releases = ['shop', 'pay-api'].flatMap((name) =>
      [1, 2].map((version) => ({ service: name, serviceVersion: `v${version}`, time: time + version * 120_000 })),
    )
    const unowned = Array.from({ length: 23 }, (_, at) => ({ service: 'stray', operation: `op-${at}`, time }))
    await record(service.store, [...releases, ...unowned, { service: 'shop', serviceVersion: 'v1', attempt: 2, time }])
  })
  afterAll(async () => {
    await browser?.close()
    await service?.stop()
    rmSync(folder, { recursive: true })
  })

  test('the overview ranks the teams, and the chosen one follows to the other sections', async () => {
    const page = await openTab(browser, service.url)
    await soon(linksOf(page, 'Teams')).toEqual(['web', '(none)', 'payments'])
    await expectAccessible(page)
    await page.getByRole('link', { name: 'web', exact: true }).click()
    await soon(linksOf(page, 'Series')).toEqual([expect.stringContaining('shop')])
    await page.getByRole('link', { name: 'Releases' }).click()
    expect(paramsOf(page)).toEqual({ team: 'web' })
    await soon(linksOf(page, 'Recent releases')).toEqual(['shop v2'])
  })

  test('a page of series past the end becomes the last page', async () => {
    const page = await openTab(browser, `${service.url}/?page=9&sort=name`)
    await soon(async () => (await linksOf(page, 'Series')()).length).toBe(5)
    await page.getByText('21 to 25 of 25').waitFor()
    await page.getByRole('button', { name: 'Previous' }).click()
    await soon(async () => (await linksOf(page, 'Series')())[0]).toContain('pay-api')
  })
})
