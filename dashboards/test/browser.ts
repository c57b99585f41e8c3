import { type Browser, chromium, type Page } from 'playwright-core'
import { outsideProgram } from '../../test/outside.ts'

export const chromiumPath = outsideProgram('chromium', 'chromium-browser', 'google-chrome')

export const DESKTOP = { width: 1440, height: 900 }
export const PHONE = { width: 375, height: 760 }

export function launchChromium(): Promise<Browser> {
  const quiet = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((name) => `--disable-${name}`)
  return chromium.launch({ executablePath: chromiumPath, args: [...quiet, '--no-first-run'] })
}

/** Three frames in a row, since one answer can raise the next question or move a chart. */
const ONCE_LOADED = `(async () => {
  for (let calmFrames = 0; calmFrames < 3; ) {
    await new Promise(requestAnimationFrame)
    calmFrames = document.querySelector('h1') && !document.querySelector('[aria-busy="true"]') ? calmFrames + 1 : 0
  }
})()`

/**
 * Waits until the page has a heading and every question on it has its answer. Benchmarks time this, and a locator
 * would poll up to half a second apart.
 */
export async function loaded(page: Page): Promise<void> {
  await page.evaluate(ONCE_LOADED)
}
