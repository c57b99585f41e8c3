import axe from 'axe-core'
import type { Browser, BrowserContextOptions, Page } from 'playwright-core'
import { expect, onTestFinished } from 'vitest'
import { DESKTOP, loaded } from './browser.ts'

interface TabOptions extends BrowserContextOptions {
  /** Console errors that the test provokes on purpose. */
  expectedErrors?: RegExp
}

/** A fresh tab. Its test fails on a console error, an uncaught exception or a request to another host. */
export async function openTab(
  browser: Browser,
  url: string,
  { expectedErrors, ...options }: TabOptions = {},
): Promise<Page> {
  const context = await browser.newContext({ viewport: DESKTOP, timezoneId: 'Asia/Tokyo', ...options })
  const page = await context.newPage()
  const faults: string[] = []
  page.on('pageerror', (error) => faults.push(String(error)))
  page.on('console', (message) => {
    if (message.type() === 'error' && !expectedErrors?.test(message.text()))
      faults.push(`${message.text()} ${message.location().url}`)
  })
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`Asked for ${request.url()}`)
  })
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
  })
  await page.goto(url)
  await loaded(page)
  return page
}

export async function expectAccessible(page: Page): Promise<void> {
  // Evaluated, because the page's security policy refuses an added script.
  await page.evaluate(`if (!window.axe) { ${axe.source} }`)
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"] })')
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
  expect(
    serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    page.url(),
  ).toEqual([])
}

export function paramsOf(page: Page): Record<string, string> {
  return Object.fromEntries(new URL(page.url()).searchParams)
}

/** Drags the mouse across the middle of an element, between two shares of its width. */
export async function drag(page: Page, selector: string, from: number, to: number): Promise<void> {
  const target = page.locator(selector).first()
  // Scrolls to it, and waits until it keeps still.
  await target.hover()
  const { x, y, width, height } = await target.boundingBox()
  await page.mouse.move(x + width * from, y + height / 2)
  await page.mouse.down()
  await page.mouse.move(x + width * to, y + height / 2, { steps: 4 })
  await page.mouse.up()
}

export async function paste(page: Page, text: string): Promise<void> {
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write'])
  await page.evaluate((copied) => navigator.clipboard.writeText(copied), text)
  await page.keyboard.press('ControlOrMeta+V')
}

export async function clipboardOf(page: Page): Promise<string> {
  await page.context().grantPermissions(['clipboard-read'])
  return page.evaluate(() => navigator.clipboard.readText())
}
