import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import type { Browser } from 'playwright-core'
import type { IncidentList } from '../analytics/incidents/schema.ts'
import type { Sequences } from '../analytics/sequences/schema.ts'
import { startDemo } from '../cli/demo/index.ts'
import { BAD_RELEASE } from '../cli/demo/routes.ts'
import { DESKTOP, launchChromium, loaded, PHONE } from '../dashboards/test/browser.ts'
import { packagePath } from '../store/package-root.ts'

interface Shot {
  url: string
  file: string
  colorScheme: 'light' | 'dark'
  viewport: { width: number; height: number }
  fullPage?: boolean
}

const { values } = parseArgs({ options: { all: { type: 'string' } } })

async function get<T>(url: string): Promise<T> {
  return (await fetch(url)).json() as Promise<T>
}

/** Waits until the live incident has grown, so that the pages show alerts firing. */
async function pagesOf(service: string): Promise<Record<string, string>> {
  const deadline = Date.now() + 120_000
  let incidents: IncidentList['incidents'] = []
  while (!incidents.some(({ state, impact }) => state === 'open' && (impact.failed ?? 0) > 150)) {
    if (Date.now() > deadline) throw new Error("The demo's outage raised no incident in two minutes.")
    await sleep(1000)
    incidents = (await get<IncidentList>(`${service}/api/v1/incidents`)).incidents
  }
  const recovered = 'dependency=checkout&outcome=success&order=newest'
  const [order] = (await get<Sequences>(`${service}/api/v1/sequences?${recovered}`)).sequences.sort(
    (a, b) => b.attemptCount - a.attemptCount,
  )
  return {
    overview: '/?from=now-30m',
    map: '/map?environment=demo&from=now-1m',
    compare: `/compare?${new URLSearchParams(BAD_RELEASE)}`,
    series: '/series?service=billing&dependency=payments&from=now-30m',
    sequences: '/sequences',
    waterfall: `/sequences?id=${order?.correlationId}`,
    incidents: '/incidents',
    incident: `/incidents/${incidents.at(-1)?.id}`,
    timeline: '/timeline?from=now-30m',
    alerts: '/alerts',
    silences: '/alerts/silences',
    rules: '/alerts/rules',
    backtest: '/alerts/backtest?from=now-30m',
    findings: '/findings',
    status: '/status',
  }
}

async function take(browser: Browser, { url, file, fullPage, ...look }: Shot): Promise<void> {
  const page = await browser.newPage({ ...look, timezoneId: 'UTC' })
  await page.goto(url, { waitUntil: 'networkidle' })
  await loaded(page)
  await page.screenshot({ path: file, fullPage })
  await page.close()
  console.log(file)
}

const demo = await startDemo({ port: 0 })
const browser = await launchChromium()
try {
  demo.upstream.payments = 'failing'
  const { url } = demo.service
  const pages = await pagesOf(url)
  if (values.all) {
    const looks = [
      ['light', 'light', DESKTOP],
      ['dark', 'dark', DESKTOP],
      ['phone', 'light', PHONE],
    ] as const
    for (const [name, path] of Object.entries(pages)) {
      for (const [look, colorScheme, viewport] of looks) {
        await take(browser, {
          url: url + path,
          file: join(values.all, `${name}-${look}.png`),
          colorScheme,
          viewport,
          fullPage: true,
        })
      }
    }
  } else {
    const image = (name: string): Pick<Shot, 'url' | 'file'> => ({
      url: url + pages[name],
      file: packagePath(`docs/images/${name}.png`),
    })
    await take(browser, { ...image('overview'), colorScheme: 'dark', viewport: { width: 1280, height: 770 } })
    await take(browser, { ...image('waterfall'), colorScheme: 'light', viewport: { width: 1280, height: 925 } })
    await take(browser, { ...image('map'), colorScheme: 'light', viewport: { width: 1280, height: 774 } })
  }
} finally {
  await browser.close()
  await demo.stop()
}
