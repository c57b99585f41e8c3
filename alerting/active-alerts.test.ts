import { BUCKET_MS } from '@retrylens/sdk/attributes'
import { expect, it } from 'vitest'
import type { Link } from '../model/call-graph.ts'
import { gridOf, TimeSeries } from '../model/time-series.ts'
import { ActiveAlerts } from './active-alerts.ts'
import { byIncident } from './incident-grouping.ts'
import { toRule } from './rules.ts'
import { stepThrough } from './step-through.ts'

const grid = gridOf(0, 60 * BUCKET_MS, BUCKET_MS)
const slots = Array.from({ length: 60 }, (_, at) => at)
const all = slots.map(() => 100)
const [outer, inner] = ['db', 'mail'].map((dependency) => ({
  environment: '',
  service: 'web',
  dependency,
  operation: null,
}))
const figures = [outer, inner].map((series) => new TimeSeries(series, grid, slots, { attempts: all, errors: all }))
const noDetails = { targets: async () => [], addErrors: async () => {}, checkHistory: async () => {} }
const rules = [toRule({ name: 'errors', signal: 'error_rate' })]

it('looks for a link between two incidents ever more rarely, but leaves no time unread', async () => {
  const looks: { from: number; to: number }[] = []
  const activeAlerts = new ActiveAlerts({
    links: async (from, to) => {
      looks.push({ from, to })
      return []
    },
    ...noDetails,
  })
  for (const snapshot of stepThrough(figures, figures, 0, 60 * BUCKET_MS)) await activeAlerts.step(rules, snapshot)

  expect(looks.map(({ to }) => to / 1000)).toEqual([10, 30, 50, 90, 170, 290, 410, 530])
  for (const [at, { from }] of looks.slice(1).entries()) expect(from).toBeLessThanOrEqual(Number(looks[at]?.to))
})

it('does not wait for such a look, and joins the incidents at the step after it', async () => {
  let answer = (_: Link[]) => {}
  const activeAlerts = new ActiveAlerts({
    links: async (_, to) =>
      to === BUCKET_MS
        ? []
        : new Promise((resolve) => {
            answer = resolve
          }),
    ...noDetails,
  })
  const snapshots = [...stepThrough(figures, figures, 0, 4 * BUCKET_MS)]
  for (const snapshot of snapshots.slice(0, 3)) await activeAlerts.step(rules, snapshot)
  expect(byIncident(activeAlerts.alerts).size).toBe(2)
  answer([{ outer, inner }])
  await activeAlerts.step(rules, snapshots[3])
  expect(byIncident(activeAlerts.alerts).size).toBe(1)
})
