import { rmSync } from 'node:fs'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { type Demo, startDemo } from '../../cli/demo/index.ts'
import { scratchDir } from '../../store/test/open.ts'
import { outsideProgram } from '../../test/outside.ts'
import { clientOf } from '../../test/service.ts'
import dashboard from './retrylens.json' with { type: 'json' }
import { startPrometheus } from './test/prometheus.ts'

const prometheusPath = outsideProgram('prometheus')
const PATIENCE = { timeout: 50_000, interval: 250 }

const targets = dashboard.panels.flatMap((panel) =>
  (panel.targets ?? []).map((target) => ({ title: panel.title, ...target })),
)

describe.skipIf(!prometheusPath)('the Grafana dashboard, against a Prometheus that scrapes the demo', () => {
  const folder = scratchDir()
  let demo: Demo
  let prometheus: Awaited<ReturnType<typeof startPrometheus>>

  const query = (expr, chosen?) => prometheus.query(expr, chosen)
  const exprOf = (title) => targets.find((target) => target.title === title).expr

  beforeAll(async () => {
    demo = await startDemo({ port: 0 })
    demo.upstream.payments = 'failing'
    const { host, port } = new URL(demo.service.url)
    // The same service under two names stands for two API processes on one database.
    prometheus = await startPrometheus(prometheusPath, folder, [host, `localhost:${port}`])
    await vi.waitFor(
      async () => expect(await query('count_over_time(retrylens_store_up[1m]) > 2')).toHaveLength(2),
      PATIENCE,
    )
  })

  afterAll(async () => {
    await prometheus?.stop()
    await demo?.stop()
    rmSync(folder, { recursive: true })
  })

  test.each(targets)(
    '$title, query $refId, has values and the labels of its legend',
    async ({ expr, legendFormat = '' }) => {
      // The live shop has no retry quota, and the gauge covers only the last minute.
      if (expr.includes('quota')) {
        await clientOf(demo.service.url).send([{ service: 'billing', quotaAvailable: 100, quotaCapacity: 500 }])
      }
      await vi.waitFor(async () => {
        const series = await query(expr)
        expect(series).not.toEqual([])
        for (const { metric, value } of series) {
          expect(Number(value[1])).toSatisfy(Number.isFinite)
          for (const [, label] of legendFormat.matchAll(/{{(\w+)}}/g)) expect(metric).toHaveProperty(label)
        }
      }, PATIENCE)
    },
  )

  test('the variables list the names of the demo, and narrow the panels', async () => {
    const names = {}
    for (const { query: text } of dashboard.templating.list.filter(({ type }) => type === 'query')) {
      const [, match, label] = /^label_values\((.+), (\w+)\)$/.exec(text)
      names[label] = await prometheus.ask(`label/${label}/values`, { 'match[]': match })
    }
    expect(names).toMatchObject({
      service: ['billing', 'checkout', 'storefront'],
      dependency: expect.arrayContaining(['payments']),
    })
    const series = await query(exprOf('Retry rate by dependency'), { service: 'billing' })
    expect(series.map(({ metric }) => metric)).toEqual([{ service: 'billing', dependency: 'payments' }])
  })

  test('a second process that reports the same figures does not double them', async () => {
    await vi.waitFor(async () => {
      const share = await query(`${exprOf('Failed')} / sum(increase(retrylens_failed_total[$__range]))`)
      expect(Number(share[0].value[1])).toSatisfy((value) => value >= 0.5 && value < 0.75)
    }, PATIENCE)
  })
})
