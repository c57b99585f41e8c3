import { PROCESS_ATTR } from '@retrylens/sdk/attributes'
import type { Browser } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { startTestService, type TestService } from '../../test/service.ts'
import { call, randomHex } from '../../test/spans.ts'
import { chromiumPath, launchChromium, loaded, PHONE } from './browser.ts'
import { openTab, paramsOf } from './tab.ts'

const START = Date.now() - 40 * 60_000

describe.skipIf(!chromiumPath)('what the pages say is true', () => {
  let service: TestService
  let browser: Browser
  const open = (path, options?) => openTab(browser, service.url + path, options)
  const stat = (page, label) =>
    page.locator('.stats > div', { has: page.getByText(label, { exact: true }) }).textContent()

  beforeAll(async () => {
    ;[service, browser] = await Promise.all([startTestService({ roles: ['api', 'collector'] }), launchChromium()])
    const batch = Array.from({ length: 350 }, (_, at) => {
      const spec = {
        service: 'batch',
        correlationId: 'batch',
        time: START + at * 1000,
        version: at < 200 ? '1.0' : '1.1',
      }
      return at === 300 ? call(2, { ...spec, outcome: 'gave_up', stopReason: 'max_attempts' }) : call(1, spec)
    })
    const bare = Array.from({ length: 100 }, (_, at) => {
      const message = at < 90 ? 'down' : undefined
      return { service: 'bare', traceId: randomHex(16), outcome: undefined, message, time: START }
    })
    const named = call(1, { service: 'קופה', dependency: 'תשלום', operation: 'café', inferred: true, time: START })
    await service.send([...batch.flat(), ...bare, ...named])
    await service.settle()
  })

  afterAll(async () => {
    await browser?.close()
    await service?.stop()
  })

  test("an ID's totals cover all its pages, and the call that was clicked opens", async () => {
    const page = await open('/sequences?id=batch')
    await page.getByRole('alert').getByText('Gave up after 3 attempts').waitFor()
    expect(await stat(page, 'Calls')).toContain('350in 1 service; 1 gave up')

    await page.goto(`${service.url}/sequences?service=batch&outcome=gave_up`)
    await page.getByRole('link', { name: 'batch', exact: true }).click()
    await page.locator('.details').getByText('Gave up after 3 attempts').waitFor()
    await page.getByRole('link', { name: 'Earlier calls' }).click()
    await page.getByRole('link', { name: 'Later calls' }).waitFor()
    expect(await page.evaluate('scrollY')).toBe(0)
  })

  test('calls with no known ending are neither successes nor zero failures', async () => {
    const page = await open('/?service=bare')
    expect(await stat(page, 'Success per call')).toContain('10%100 calls, 90 with no known ending')
    expect(await stat(page, 'Failed')).toContain('0 to 90')
  })

  test('Clear resets every filter', async () => {
    const page = await open('/sequences?service=batch&version=1.1&outcome=gave_up&errorClass=transient&tz=utc')
    await page.getByRole('button', { name: 'Clear' }).click()
    expect(paramsOf(page)).toEqual({ tz: 'utc' })
  })

  test('a new version is marked on the charts, and can be picked', async () => {
    const page = await open('/?service=batch')
    const { versions } = await service.get('/api/v1/versions')
    expect(versions).toMatchObject([{ service: 'batch', version: '1.1', previous: '1.0' }])
    const { from, stepMs } = await service.get('/api/v1/rates?step=auto')
    const chart = page.getByRole('slider', { name: 'Chart: Retry rate' })
    await chart.press('Home')
    const steps = Math.floor((Date.parse(versions[0].firstSeen) - Date.parse(from)) / stepMs)
    for (let at = 0; at < Math.floor(steps / 10) - 1; at++) await chart.press('Shift+ArrowRight')
    const marker = page.locator('.tooltip').getByText('batch 1.1 first ran').first()
    for (let at = 0; at < 40 && !(await marker.isVisible()); at++) await chart.press('ArrowRight')
    expect(await marker.isVisible()).toBe(true)

    await page.getByRole('combobox', { name: 'Version' }).selectOption('1.1')
    await loaded(page)
    expect(await stat(page, 'Success per call')).toContain('150 calls')
  })

  test('search minds no accent, right-to-left names keep their sides, and an inferred call says so', async () => {
    const page = await open('/?q=CAFE')
    const table = page.getByRole('table', { name: 'Series' })
    const [caller, callee] = await Promise.all(['קופה', 'תשלום'].map((name) => table.getByText(name).boundingBox()))
    expect(caller.x).toBeLessThan(callee.x)
    await page.goto(`${service.url}/sequences?service=קופה`)
    await page.getByRole('table', { name: 'Sequences' }).getByText('Inferred').waitFor()
  })

  test('the status page shows a blind spot by service', async () => {
    const resource = { [PROCESS_ATTR.watchesRequests]: false, [PROCESS_ATTR.missedLibraries]: 'got@9.6.0' }
    await service.send([{ service: 'legacy', attempt: undefined, resource }])
    const page = await open('/status')
    expect(await page.getByRole('row', { name: /legacy/ }).textContent()).toContain('Not watchedgot@9.6.0')
  })

  test('a finger zooms a chart', async () => {
    const page = await open('/', { viewport: PHONE, hasTouch: true })
    const plot = page.locator('.u-over').first()
    await plot.scrollIntoViewIfNeeded()
    const { x, y, width, height } = await plot.boundingBox()
    const input = await page.context().newCDPSession(page)
    const touch = (type, ...shares) =>
      input.send('Input.dispatchTouchEvent', {
        type,
        touchPoints: shares.map((share) => ({ x: x + width * share, y: y + height / 2 })),
      })
    await touch('touchStart', 0.25)
    for (const share of [0.35, 0.5, 0.75]) await touch('touchMove', share)
    await touch('touchEnd')
    await page.waitForURL(/[?&]to=/)
    const { from, to } = paramsOf(page)
    expect((Date.parse(to) - Date.parse(from)) / 600_000).toBeCloseTo(3, 0)
  })

  /** No process here evaluates rules, and how soon that shows depends on time. */
  async function withEvaluator(state: string) {
    const rules = await service.get('/api/v1/rules')
    const page = await open('/status')
    await page.route('**/api/v1/rules*', (route) =>
      route.fulfill({ json: { ...rules, evaluator: { ...rules.evaluator, state } } }),
    )
    await page.goto(service.url)
    return page
  }

  test('nothing is green while rules are not evaluated', async () => {
    const page = await withEvaluator('stalled')
    await page.getByText('Rules are not being evaluated').waitFor()
    await page.getByText('Whether an alert is firing is not known.').waitFor()
    expect(await page.locator('.notice.good').count()).toBe(0)
  })

  test('an answer that is overdue is called stale, and nothing stays green', async () => {
    const page = await withEvaluator('ok')
    await page.getByText('No alert is firing now.').waitFor()
    await page.route('**/api/v1/alerts*', () => {})
    await page.keyboard.press('r')
    await page.getByText('The service is slow to answer. This is as of').waitFor()
    expect(await page.locator('.notice.good').count()).toBe(0)
  })
})

describe.skipIf(!chromiumPath)('a process with a read-only token and no collector', () => {
  let service: TestService
  let browser: Browser
  beforeAll(async () => {
    const options = { roles: ['api', 'alerts'], apiToken: 'api-token', readToken: 'read-token' }
    ;[service, browser] = await Promise.all([startTestService(options), launchChromium()])
  })
  afterAll(async () => {
    await browser?.close()
    await service?.stop()
  })

  test('names no endpoint that would answer 404, and offers no change', async () => {
    const page = await openTab(browser, service.url)
    await page.getByLabel('API token').fill('read-token')
    await page.keyboard.press('Enter')
    await page.getByText('takes no spans').waitFor()
    expect(await page.locator('main').textContent()).not.toContain(service.url)
    await page.goto(`${service.url}/alerts/silences`)
    await page.getByText('Read-only', { exact: true }).waitFor()
    await loaded(page)
    expect(await page.getByRole('button', { name: 'Create silence' }).count()).toBe(0)
  })
})
