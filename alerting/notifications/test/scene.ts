import { afterAll, afterEach, beforeAll, beforeEach, expect } from 'vitest'
import type { ChannelView } from '../../schema.ts'
import { MINUTE, type Rig, SECOND, startRig } from '../../test/rig.ts'
import { type Receiver, SECRET, SOON, startReceiver } from './receiver.ts'

export let rig: Rig
export let receiver: Receiver

/** Gives a test file one service, and each test a receiver and no alerts. */
export function useChannels(): void {
  beforeAll(async () => {
    rig = await startRig()
  })
  beforeEach(async () => {
    receiver = await startReceiver()
  })
  afterEach(async () => {
    await receiver.close()
    await rig.stopEvaluators()
    await rig.empty('alerts', 'notifications', 'evaluator_status', 'dirty_buckets')
  })
  afterAll(() => rig.stop())
}

export const hook = (name: string) =>
  `{ name: ${name}, type: webhook, url: '${receiver.url}/${name}', secret: ${SECRET} }`
export const slack = (name = 'slack') => `{ name: ${name}, type: slack, url: '${receiver.url}/${name}' }`
export const pager = (name = 'pager') =>
  `{ name: ${name}, type: pagerduty, url: '${receiver.url}/${name}', routingKey: key-0123 }`
export const configFor = (...channels: string[]) =>
  `publicUrl: https://retrylens.example\nchannels: [${channels}]\nrules: [{ name: errors, signal: error_rate }]`

export const channels = async (): Promise<ChannelView[]> => (await rig.service.get('/api/v1/rules')).channels
export const drained = () =>
  expect.poll(async () => (await channels()).every(({ pending }) => pending === 0), SOON).toBe(true)
export const typesAt = (path: string) => receiver.accepted(path).map(({ json }) => json.type)
export const labelsAt = (path: string) => receiver.accepted(path).map(({ json }) => json.text.split(':')[0])
export const actionsAt = (path: string) =>
  receiver.accepted(path).map(({ json }) => [json.event_action, json.payload?.severity].join(' ').trim())

/** A minute in which every call fails, and four healthy ones. */
export async function outage(more = {}, start = rig.freshTime()) {
  await rig.record(
    { from: start, to: start + MINUTE, failing: 10, perSecond: 2, ...more },
    { from: start + MINUTE, to: start + 5 * MINUTE, perSecond: 1, ...more },
  )
  return { firing: start + 30 * SECOND, over: start + 5 * MINUTE }
}
