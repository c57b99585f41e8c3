import { expect, it, onTestFinished } from 'vitest'
import { StoreUnavailableError } from '../store/database.ts'
import { SOON } from './notifications/test/receiver.ts'
import {
  actionsAt,
  configFor,
  hook,
  pager,
  receiver,
  rig,
  slack,
  typesAt,
  useChannels,
} from './notifications/test/scene.ts'
import { BLIND_FOR_MS, CLEAR_FOR_MS } from './watchdog.ts'

useChannels()

const textsAt = (path: string) => receiver.accepted(path).map(({ json }) => json.text)

it.each(['query', 'ping'])('tells the channels of no team when every %s fails, and when that ends', async (fault) => {
  const { store } = rig.service
  let away = false
  const refuse = () => Promise.reject(new StoreUnavailableError('It is away.'))
  const alerting = {
    query: (query) => (away ? refuse() : store.alerting.query(query)),
    insert: (table, rows) => (away ? refuse() : store.alerting.insert(table, rows)),
    command: refuse,
  }
  const ping = () => (away && fault === 'ping' ? refuse() : store.ping())
  const config = `teams: [{ name: a, services: [x], channels: [own] }]\n${configFor(slack(), pager(), hook('own'))}`
  const evaluator = rig.evaluator(config, { ...store, alerting, ping })
  const look = async (now: number) => {
    await evaluator.evaluate()
    await evaluator.reportBlindSpots(now)
  }
  const start = Date.now()
  for (const [at, failing] of [true, false, true].entries()) {
    away = failing
    await look(start + at * BLIND_FOR_MS)
  }
  expect(receiver.tried('/slack')).toEqual([])

  for (const at of [3, 4]) await look(start + at * BLIND_FOR_MS)
  await expect.poll(() => actionsAt('/pager'), SOON).toEqual(['trigger critical'])
  away = false
  await look(start + 4 * BLIND_FOR_MS + CLEAR_FOR_MS)
  await expect
    .poll(() => textsAt('/slack'), SOON)
    .toEqual([
      expect.stringMatching(/^Firing \(critical\): Retrylens is not evaluating its rules\n• No alert can fire/),
      expect.stringMatching(/^Resolved: Retrylens is not evaluating/),
    ])
  await expect.poll(() => actionsAt('/pager'), SOON).toEqual(['trigger critical', 'resolve'])
  expect(receiver.tried('/own')).toEqual([])
})

it('tells of spans that are refused, and the next process resolves that', async () => {
  const start = Date.now() - 60 * 60_000
  const first = rig.evaluator(configFor(hook('ops')))
  await first.evaluate()
  for (const now of [start, start + BLIND_FOR_MS]) {
    rig.service.store.refusals.note('storage', 0, now)
    await first.reportBlindSpots(now)
  }
  await expect.poll(() => typesAt('/ops'), SOON).toEqual(['alert.firing'])
  expect(receiver.accepted('/ops')[0]?.json.data).toMatchObject({
    summary: expect.stringContaining('because they could not be stored'),
    url: 'https://retrylens.example/status',
  })
  await rig.stopEvaluators()

  const second = rig.evaluator(configFor(hook('ops')))
  await second.evaluate()
  for (const at of [1, 2]) await second.reportBlindSpots(start + at * 2 * CLEAR_FOR_MS)
  await expect.poll(() => typesAt('/ops'), SOON).toEqual(['alert.firing', 'alert.resolved'])
})

it('tells of rollups that have stalled', async () => {
  const { store } = rig.service
  const bucket = Math.floor(Date.now() / 10_000) * 10
  const round = store.rollups.round
  store.rollups.round = async () => true
  onTestFinished(() => {
    store.rollups.round = round
  })
  const evaluator = rig.evaluator(configFor(slack()))
  await evaluator.evaluate()
  let writer = 0
  const told = async () => {
    // A round that was already under way may cover the first of these.
    await store.upkeep.insert('dirty_buckets', [{ bucket, writer: ++writer, marked: 1, touched: bucket - 120 }])
    await evaluator.reportBlindSpots(Date.now() + writer * BLIND_FOR_MS)
    return textsAt('/slack')
  }
  await expect.poll(told, SOON).toEqual([expect.stringContaining('The figures of Retrylens have stalled')])
})
